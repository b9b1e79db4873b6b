// SPDX-License-Identifier: GPL-2.0-or-later
// What the browser keeps for the page.  `store` is 'localStorage' or 'sessionStorage'.

// For a browser that refuses to store anything.
const inMemory = {};

export function recall(store, name) {
  try {
    return window[store].getItem(`wattr-page-${name}`) ?? inMemory[name] ?? '';
  } catch (error) {
    return inMemory[name] ?? '';
  }
}

export function remember(store, name, text) {
  try {
    window[store].setItem(`wattr-page-${name}`, text);
  } catch (error) {
    inMemory[name] = text;
  }
}

export const forget = (store, name) => remember(store, name, '');
