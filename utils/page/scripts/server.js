// SPDX-License-Identifier: GPL-2.0-or-later
// Asking wattrd.  The key that opens a private page is kept in localStorage and not in a
// cookie, since a browser sends its cookies to every port of a host, whoever listens there.
import { recall, remember } from './storage.js';
import { queryOf } from './view.js';

const ANSWER_TIMEOUT_MS = 60000;
const STATUS_TIMEOUT_MS = 4000;
export const UNAUTHORIZED = 401;

export const storedKey = () => recall('localStorage', 'key');

// Throws an Error for the reader.  It has the HTTP status as `status`, if there was an answer.
async function request(path, timeoutMs, secret = storedKey()) {
  let response, text;

  try {
    response = await fetch(path,
      { headers: secret ? { Authorization: `Bearer ${secret}` } : {}, signal: AbortSignal.timeout(timeoutMs) });
    text = await response.text();
  } catch (error) {
    throw new Error('wattrd does not answer');
  }
  if (!response.ok)
    throw Object.assign(new Error(text.trim().slice(0, 600)), { status: response.status });
  return JSON.parse(text);
}

export const askServer = view => request(`page/data?${queryOf(view)}`, ANSWER_TIMEOUT_MS);
export const askStatus = () => request('page/status', STATUS_TIMEOUT_MS);

// Takes the token, the key, or the link that has the key.  The token itself is never stored.
export async function signIn(typed) {
  const secret = typed.trim().replace(/^.*#key=/, '');
  // A header carries bytes, and the token's file is UTF-8.
  const { key } = await request('page/key', STATUS_TIMEOUT_MS, String.fromCharCode(...new TextEncoder().encode(secret)));

  remember('localStorage', 'key', key);
}
