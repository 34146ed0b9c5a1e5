import { createRoot } from "react-dom/client";
import { Report } from "./Report.tsx";

const page = JSON.parse(document.getElementById("page")?.textContent ?? "");
createRoot(document.getElementById("root") as HTMLElement).render(<Report page={page} />);
