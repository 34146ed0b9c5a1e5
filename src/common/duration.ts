const unitsMs = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

export const durationPattern = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/;

/** Reads `500ms`, `30s`, `5m`, `24h` or `2d`. A bare number is refused, as its unit would be a guess. */
export function parseDurationMs(text: string): number | undefined {
  const match = durationPattern.exec(text.trim());
  return match ? Math.round(Number(match[1]) * unitsMs[match[2] as keyof typeof unitsMs]) : undefined;
}

export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(unitsMs).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
