import { createRoot } from "react-dom/client";
import { App } from "./App.tsx";
import "../styles/theme.css";
import "../styles/parts.css";
import "../styles/shell.css";
import "../styles/views.css";
import "../styles/run.css";
import "../styles/waits.css";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
