// SPDX-License-Identifier: GPL-2.0-or-later
// Times.  All that the page shows or reads is in the browser's zone; all that it sends or
// puts in a link is in UTC.

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const TICK_STEPS_MS = [
  ...[1, 2, 5, 10, 30].map(count => count * SECOND_MS),
  ...[1, 2, 5, 10, 15, 30].map(count => count * MINUTE_MS),
  ...[1, 2, 3, 6, 12].map(count => count * HOUR_MS),
];
const CLOCK_PATTERN =
  /^(?:(\d{4}-\d\d-\d\d|today|yesterday)[ T]*)?(?:(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)? *(Z|[+-]\d\d:\d\d)?$/i;

export const zoneName = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
export const utcText = ms => new Date(ms).toISOString().replace('.000', '');

const offsetMs = ms => -new Date(ms).getTimezoneOffset() * MINUTE_MS;
const wallText = ms => new Date(ms + offsetMs(ms)).toISOString();
const dateText = ms => wallText(ms).slice(0, 10);

// " +02:00" in the hour that comes twice when the clocks go back, and otherwise nothing.
function offsetIfAmbiguous(ms) {
  const shift = offsetMs(ms - 3 * HOUR_MS) - offsetMs(ms + 3 * HOUR_MS);
  const twice = shift > 0 && [ms - shift, ms + shift].some(twin => wallText(twin) === wallText(ms));
  const size = new Date(Math.abs(offsetMs(ms))).toISOString().slice(11, 16);

  return twice ? ` ${offsetMs(ms) < 0 ? '-' : '+'}${size}` : '';
}

export const clockText = ms => wallText(ms).slice(11, 19) + offsetIfAmbiguous(ms);
export const timeText = ms => `${dateText(ms)} ${clockText(ms)}`;

// With its date, unless that is the date of every time in `context`.
export const briefTimeText = (ms, ...context) =>
  context.every(other => dateText(other) === dateText(ms)) ? clockText(ms) : timeText(ms);

export const rangeText = ({ from, to }) => `${timeText(from)} to ${briefTimeText(to, from)}`;

// The server writes the times in its sentences in UTC.
export const withLocalTimes = sentence =>
  sentence.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, text => timeText(Date.parse(text)));

// "2026-11", in a zone or else the browser's.
export const monthText = (ms, zone) =>
  new Intl.DateTimeFormat('sv', { timeZone: zone ?? undefined, year: 'numeric', month: '2-digit' }).format(ms);

// The month or year that is `count` after one such as "2026-11" or "2026".
export function shiftPeriod(text, count) {
  const [year, month] = text.split('-').map(Number);

  return month ? new Date(Date.UTC(year, month - 1 + count)).toISOString().slice(0, 7) : String(year + count);
}

function addDays(ms, days) {
  const date = new Date(ms);

  return date.setDate(date.getDate() + days);
}

// Reads "04:00", "yesterday 23:00" or "2026-12-25 04:00:30 +01:00"; NaN for anything else.
// A time without a date is the first after `after`, or else the nearest to `near` that is past.
export function parseTime(text, { now, near = now, after }) {
  const [, day, hours, minutes = '00', seconds = '00', zone = ''] = CLOCK_PATTERN.exec(text) ?? [];
  const clock = `${(hours ?? '0').padStart(2, '0')}:${minutes}:${seconds}${zone.toUpperCase()}`;
  const onDate = date => Date.parse(`${date}T${clock}`);
  const onDayOf = (ms, days) => onDate(dateText(addDays(ms, days)));

  if (/^\d/.test(day))
    return new Date(day).toJSON()?.startsWith(day) ? onDate(day) : NaN;
  if (day)
    return onDayOf(now, day.toLowerCase() === 'today' ? 0 : -1);
  if (!hours)
    return NaN;
  if (after)
    return [0, 1].map(days => onDayOf(after, days)).find(ms => ms > after) ?? NaN;
  return [-1, 0, 1].map(days => onDayOf(near, days)).filter(ms => ms <= now)
    .sort((a, b) => Math.abs(a - near) - Math.abs(b - near))[0] ?? NaN;
}

// Days are counted on the calendar, since not all of them have 24 hours.
function midnights(from, to, room) {
  const every = Math.ceil((to - from) / DAY_MS / room);
  const start = new Date(from);
  const found = [];

  for (let day = 0; ; day++) {
    const ms = new Date(start.getFullYear(), start.getMonth(), start.getDate() + day).getTime();

    if (ms > to)
      return found.filter((_, i) => i % every === 0);
    if (ms >= from)
      found.push(ms);
  }
}

function roundTimes(from, to, step) {
  // Every zone is a whole number of quarter hours from UTC.
  const stride = step > 15 * MINUTE_MS ? 15 * MINUTE_MS : step;
  const found = [];

  for (let ms = Math.ceil(from / stride) * stride; ms <= to; ms += stride)
    if ((ms + offsetMs(ms)) % step === 0)
      found.push(ms);
  return found;
}

// About `room` ticks for an axis.  The first of each day has the date as its second line.
export function timeTicks(from, to, room) {
  const step = TICK_STEPS_MS.find(size => (to - from) / size <= room);
  const day = ms => `${new Date(ms).getDate()} ${MONTHS[new Date(ms).getMonth()]}`;
  const year = ms => String(new Date(ms).getFullYear());
  const clock = ms => wallText(ms).slice(11, step < MINUTE_MS ? 19 : 16);
  const times = step ? roundTimes(from, to, step) : midnights(from, to, room);
  const [fine, coarse] = step ? [clock, day] : [day, year];

  return times.map((ms, i) =>
    ({ ms, first: fine(ms), second: i && coarse(times[i - 1]) === coarse(ms) ? '' : coarse(ms) }));
}
