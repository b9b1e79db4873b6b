// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers as people read them.

const UNITS = {
  count: [['', 1], [' k', 1e3], [' M', 1e6], [' G', 1e9], [' T', 1e12]],
  ns: [[' ns', 1], [' µs', 1e3], [' ms', 1e6], [' s', 1e9], [' min', 6e10], [' h', 3.6e12]],
  bytes: [[' B', 1], [' KiB', 2 ** 10], [' MiB', 2 ** 20], [' GiB', 2 ** 30], [' TiB', 2 ** 40]],
  uj: [[' µJ', 1], [' mJ', 1e3], [' J', 1e6], [' kJ', 1e9], [' MJ', 1e12], [' GJ', 1e15]],
};
const wholeFormat = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

// A sum that does not fit in 64 bits stops there, and is no figure.
const isTooLarge = number => number >= 2 ** 64;

export const total = numbers => numbers.reduce((sum, number) => sum + number, 0);
export const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);
export const whole = number => isTooLarge(number) ? 'too large' : wholeFormat.format(number);
export const percent = (part, all) =>
  all && !isTooLarge(all) ? `${digits(100 * part / all)} %` : '';
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

// Three significant digits.
export function digits(number) {
  if (!number)
    return '0';
  return Math.abs(number) >= 99.95 ? whole(number) : number.toPrecision(3);
}

export function quantity(value, kind) {
  if (!value || isTooLarge(value) || (kind === 'count' && value < 1000))
    return whole(value);
  // The largest unit of which there are two, or without which there would be four digits.
  const [suffix, size] = UNITS[kind].filter(([, one], i, all) => !i || value >= Math.min(2 * one, 999.5 * all[i - 1][1])).pop();

  return digits(value / size) + suffix;
}

// For a table, in which counts are exact.
export const figure = (value, kind) => kind === 'count' ? whole(value) : quantity(value, kind);
