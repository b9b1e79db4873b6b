// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a live view up to date, and says so at once when it is not.
import { isDragging } from './chart-input.js';
import { byId, update } from './dom.js';
import { UNAUTHORIZED, askStatus } from './server.js';
import { MINUTE_MS, briefTimeText } from './time.js';
import { isLive, link, shown } from './view.js';

const CHECK_EVERY_MS = 2000;
const GRACE_MS = 5000;
const MOST_POINTS = 360;

function warn(cause) {
  const { latest, now } = shown.data;

  byId('stale').hidden = !cause;
  update('stale', cause && `Not up to date: ${cause}.` +
    (latest ? ` The newest figures here are from ${briefTimeText(latest, now)}.` : ''));
  showFreshness();
}

// Redrawing would change the text under a selection.
const isPaused = () => isDragging() || !getSelection().isCollapsed;

export function showFreshness() {
  const { view, data } = shown, isStale = !byId('stale').hidden;

  document.body.classList.toggle('stale', isStale && isLive(view));
  byId('freshness').classList.toggle('live', isLive(view) && !isStale && data.latest > 0 && !isPaused());
  if (!isLive(view))
    update('freshness', `${data.range?.to > data.now ? 'Fixed' : 'Past'} range · `,
      link({ since: '1h', until: '' }, {}, 'go live'));
  else if (isStale || !data.latest)
    update('freshness', 'Not live');
  else
    update('freshness', `${isPaused() ? 'Paused by your selection at' : 'Live, as of'} ${briefTimeText(data.latest, data.now)}`);
}

function causeOfDelay(status) {
  if (!status.latest)
    return 'nothing has been recorded; see whether the wattr module is loaded';
  if (status.now - status.latest > 2 * status.interval_ms + GRACE_MS)
    return 'wattrd answers, but records nothing; see its log';
  return null;
}

// A long range changes little and costs the server most, so it waits for up to a minute.
function isRefreshDue(status) {
  const { view, data } = shown;

  if (!data.range || status.latest === data.latest || isPaused())
    return false;
  if (!isLive(view) && data.latest >= data.range.to)
    return false;
  return Math.abs(status.now - data.now) >= Math.min((data.range.to - data.range.from) / MOST_POINTS, MINUTE_MS);
}

// `refresh` asks for the present view again, and `signOut` shows the form.
export function watchFreshness(refresh, signOut) {
  let timer = null;

  async function check() {
    timer = null;
    try {
      if (!document.hidden && byId('sign-in').hidden) {
        const status = await askStatus();

        if (isRefreshDue(status))
          await refresh();
        warn(isLive(shown.view) ? causeOfDelay(status) : null);
      }
    } catch (error) {
      if (error.status === UNAUTHORIZED)
        signOut();
      else
        warn(error.message);
    }
    timer = setTimeout(check, CHECK_EVERY_MS);
  }

  document.addEventListener('visibilitychange', () => {
    if (timer !== null) {
      clearTimeout(timer);
      check();
    }
  });
  check();
}
