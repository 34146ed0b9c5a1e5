import { createRoot } from "react-dom/client";
import { Graph } from "../graph/Graph.tsx";

createRoot(document.getElementById("root") as HTMLElement).render(<Graph label="Plan" nodes={[]} edges={[]} />);
