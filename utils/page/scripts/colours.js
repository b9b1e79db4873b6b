// SPDX-License-Identifier: GPL-2.0-or-later
// A group keeps its colour for as long as the page is open, unless another needs it while the
// group is out of the chart.  Its first colour comes from its name, so reloads mostly agree.

const NR_COLOURS = 10;
const holders = Array(NR_COLOURS).fill(null);
let charted = [];

const hashOf = name => [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1000003, 0);

export function assignColours(names) {
  charted = names;
  for (const name of names.filter(one => !holders.includes(one)).sort()) {
    const slots = holders.map((_, i) => (hashOf(name) + i) % NR_COLOURS);
    const slot = slots.find(i => holders[i] === null) ?? slots.find(i => !names.includes(holders[i]));

    holders[slot] = name;
  }
}

export const hasColour = name => charted.includes(name);
export const colourOf = name => hasColour(name) ? `var(--group${holders.indexOf(name)})` : 'var(--rest)';
