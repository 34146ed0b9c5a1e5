// Steps through a sequence: a journal or a counterexample. It takes plain props and fetches nothing.
import { ChevronLeft, ChevronRight, Pause, Play } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import "../styles/theme.css";
import "../styles/graph.css";

export interface PlayerProps {
  /** The slider's name for a screen reader. */
  label: string;
  count: number;
  /** From 0. */
  index: number;
  /** What happened at `index`. */
  text: string;
  onIndex(index: number): void;
  /** Playing goes on from here after the last one. */
  loopStart?: number;
  children?: ReactNode;
}

const beatMs = 700;
/** A long sequence is played in strides, so that it takes no more beats than this. */
const beatsMax = 80;

export function Player({ label, count, index, text, onIndex, loopStart, children }: PlayerProps): ReactNode {
  const [playing, setPlaying] = useState(false);
  const last = count - 1;
  const advance = useEffectEvent(() => {
    if (index < last) onIndex(Math.min(last, index + Math.ceil(count / beatsMax)));
    else if (loopStart !== undefined && loopStart < last) onIndex(loopStart);
    else setPlaying(false);
  });
  useEffect(() => {
    const timer = playing ? setInterval(advance, beatMs) : undefined;
    return () => clearInterval(timer);
  }, [playing]);

  const go = (to: number): void => {
    setPlaying(false);
    onIndex(Math.max(0, Math.min(last, to)));
  };
  const toggle = (): void => {
    if (!playing && index >= last) onIndex(0);
    setPlaying(!playing);
  };
  return (
    <div className="player">
      <div className="player-controls">
        <button type="button" className="icon-button" aria-label={playing ? "Pause" : "Play"} onClick={toggle}>
          {playing ? <Pause aria-hidden /> : <Play aria-hidden />}
        </button>
        <button type="button" className="icon-button" aria-label="Previous event" onClick={() => go(index - 1)}>
          <ChevronLeft aria-hidden />
        </button>
        <button type="button" className="icon-button" aria-label="Next event" onClick={() => go(index + 1)}>
          <ChevronRight aria-hidden />
        </button>
        <input
          type="range"
          aria-label={label}
          aria-valuetext={`${index + 1} of ${count}: ${text}`}
          min={0}
          max={Math.max(0, last)}
          value={index}
          onChange={(event) => go(Number(event.target.value))}
        />
        <span className="player-count">
          {index + 1} / {count}
        </span>
        {children}
      </div>
      <p className="player-text" title={text}>
        {text}
      </p>
    </div>
  );
}
