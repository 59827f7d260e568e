export const whole = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
export const brief = (number) => (number >= 10 || !number ? whole(number) : number.toFixed(1));

export function duration(seconds) {
  if (seconds < 1) return `${brief(1000 * seconds)} ms`;
  if (seconds < 120) return `${brief(seconds)} s`;
  return seconds < 7200 ? `${brief(seconds / 60)} min` : `${brief(seconds / 3600)} h`;
}

export const moment = (microseconds) =>
  new Date(microseconds / 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
