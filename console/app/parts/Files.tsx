import { Download } from "lucide-react";
import type { ReactNode } from "react";
import type { FileValue } from "../../../src/common/file.ts";
import { distinctFiles } from "../../../src/journal/run-files.ts";
import { download } from "../api.ts";
import { useAction } from "../hooks.ts";
import { counted, visible } from "../text.ts";
import { Problems } from "./States.tsx";
import { useSome } from "./Values.tsx";

export function Files({ run, files }: { run: string; files: FileValue[] }): ReactNode {
  const { busy, error, perform } = useAction();
  const [shown, more] = useSome(distinctFiles(files), 20);
  if (files.length === 0) return null;
  return (
    <div className="stack">
      {shown.map((file) => (
        <p key={`${file.hash} ${file.name}`} className="actions">
          <button
            type="button"
            className="button"
            aria-disabled={busy}
            onClick={() => perform(() => download(`runs/${run}/files/${encodeURIComponent(file.hash)}`, file.name))}
          >
            <Download aria-hidden /> <span className="clip">{visible(file.name.slice(0, 60))}</span>
          </button>
          <span className="muted">
            {visible(file.type.slice(0, 60))}, {counted(file.size, "byte")}
          </span>
        </p>
      ))}
      {more}
      <Problems problems={error?.problems} alert />
    </div>
  );
}
