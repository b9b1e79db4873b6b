// SPDX-License-Identifier: GPL-2.0-or-later

const MARGIN = { left: 48, right: 8, top: 10, bottom: 22 };
const TICK_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200,
  86400, 2 * 86400, 7 * 86400, 28 * 86400, 364 * 86400];

// Every chart has the same layers.  Under a filter, the host's remainder would mislead.
function layersOf(data) {
  const layers = data.groups.map((row, i) => ({ name: rowName(row), colour: groupColour(i) }));

  layers.push({ name: 'all other groups', colour: 'var(--rest)' });
  if (!data.where)
    layers.push({ name: 'untagged', colour: 'var(--untagged)' },
      { name: 'idle power', colour: 'var(--idle)' });
  return layers;
}

function chartsOf(data) {
  const rates = (values, per) => values.map(value => per ? value / per : 0);
  const charts = [{
    key: 'cpu', title: 'CPU', unit: 'CPUs in use', height: 230,
    stack: point => rates([...point.cpu_ns, point.untagged_ns, 0], point.elapsed_ns),
  }, {
    key: 'wait', title: 'Wait', unit: 'threads waiting for a CPU', height: 150,
    stack: point => rates([...point.runqueue_ns, 0, 0], point.elapsed_ns),
  }];

  if (data.energy.source)
    charts.push({
      key: 'power', title: 'Power', unit: `watts, ${data.energy.source}`, height: 150,
      absent: point => !point.energy.source,
      stack: ({ energy_uj, energy }) =>
        rates([...energy_uj, energy.untagged_uj, energy.idle_uj], energy.covered_ns / 1000),
    });
  return charts;
}

function valueTicks(peak) {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(size => peak / size <= 4.5);

  return Array.from({ length: Math.ceil(peak / step) + 1 }, (_, i) => +(i * step).toPrecision(3));
}

function timeTicks(from, to, room) {
  const step = 1000 * (TICK_SECONDS.find(s => (to - from) / 1000 / s <= room) ?? (to - from) / 1000);
  const zone = new Date(from).getTimezoneOffset() * 60000;
  const ticks = [];

  for (let ms = Math.ceil((from - zone) / step) * step + zone; ms <= to; ms += step) {
    const text = localTime(ms);
    const day = step >= 86400000 || text.endsWith('00:00:00');

    ticks.push([ms, day ? text.slice(5, 10) : text.slice(11, step < 60000 ? 19 : 16)]);
  }
  return ticks;
}

// One outline for each run of points, so that nothing is drawn across a gap.
function layerPath(points, stacks, layer, x, y) {
  let path = '', top = '', bottom = '';

  points.forEach((point, i) => {
    const below = total(stacks[i].slice(0, layer));
    const [left, right] = [x(point.from), x(point.to)];
    const [high, low] = [y(below + stacks[i][layer]), y(below)];

    top += `${top ? 'L' : 'M'}${left},${high}H${right}`;
    bottom = `L${right},${low}H${left}${bottom}`;
    if (points[i + 1]?.from !== point.to) {
      path += `${top}${bottom}Z`;
      top = bottom = '';
    }
  });
  return path;
}

function pointTip(event, chart, layers, point, stack) {
  const lines = layers.map((layer, i) => [[swatch(layer.colour), layer.name], digits(stack[i])])
    .filter((_, i) => stack[i]).reverse();

  showTip(event, `${localTime(point.from)} to ${localTime(point.to).slice(11)}`,
    [...lines, [`all ${chart.unit}`, digits(total(stack))]]);
}

function drawChart(data, chart, layers, width) {
  const points = data.points.filter(point => !chart.absent?.(point));
  const stacks = points.map(point => chart.stack(point).slice(0, layers.length));
  const gaps = data.gaps.map(gap => ({ from: Date.parse(gap.from), to: Date.parse(gap.to) }))
    .concat(data.points.filter(point => chart.absent?.(point)));
  const from = gaps.reduce((least, gap) => Math.min(least, gap.from), data.from);
  const to = gaps.reduce((most, gap) => Math.max(most, gap.to), Math.max(data.to, from + 1));
  const ticks = valueTicks(stacks.reduce((most, stack) => Math.max(most, total(stack)), 0) || 1);
  const [inner, floor] = [width - MARGIN.left - MARGIN.right, chart.height - MARGIN.bottom];
  const x = ms => +(MARGIN.left + (ms - from) / (to - from) * inner).toFixed(1);
  const y = value => +(floor - value / ticks.at(-1) * (floor - MARGIN.top)).toFixed(1);
  const band = (span, name) => draw('rect', {
    class: name, x: x(span.from), y: MARGIN.top, height: floor - MARGIN.top,
    width: Math.max(2, x(span.to) - x(span.from)),
  });
  const cursor = draw('g', {});
  const svg = draw('svg', {
    id: `chart-${chart.key}`, width, height: chart.height, role: 'img', 'aria-label': chart.unit,
    pointerleave: () => { cursor.replaceChildren(); hideTip(); },
    pointermove: event => {
      const at = event.clientX - svg.getBoundingClientRect().left;
      const i = points.findIndex(point => x(point.from) <= at && at <= x(point.to));

      cursor.replaceChildren(...i < 0 ? [] : [band(points[i], 'cursor')]);
      if (i < 0)
        showTip(event, 'Nothing was recorded', []);
      else
        pointTip(event, chart, layers, points[i], stacks[i]);
    },
  }, draw('pattern', { id: 'hatch', width: 6, height: 6, patternUnits: 'userSpaceOnUse' },
    draw('path', { d: 'M0,6L6,0', stroke: 'var(--rest)' })));

  for (const tick of ticks)
    svg.append(draw('path', { class: 'grid', d: `M${MARGIN.left},${y(tick)}h${inner}` }),
      draw('text', { x: MARGIN.left - 6, y: y(tick) + 4, 'text-anchor': 'end' }, String(tick)));
  for (const [ms, text] of timeTicks(from, to, inner / 80))
    svg.append(draw('path', { class: 'grid', d: `M${x(ms)},${floor}v5` }), draw('text',
      { x: x(ms), y: floor + 17, 'text-anchor': x(ms) > width - 28 ? 'end' : 'middle' }, text));
  layers.forEach((layer, i) => {
    if (!stacks.some(stack => stack[i]))
      return;
    layer.used = true;
    svg.append(draw('path', { class: 'layer', 'data-layer': i, fill: layer.colour,
      d: layerPath(points, stacks, i, x, y) }));
  });
  svg.append(...gaps.map(gap => band(gap, 'gap')), cursor);
  return svg;
}

function pickLayer(index) {
  byId('charts').classList.toggle('picking', index >= 0);
  for (const path of document.querySelectorAll('.layer'))
    path.classList.toggle('picked', +path.dataset.layer === index);
}

function showCharts(data) {
  byId('time').hidden = !data.points?.length;
  if (byId('time').hidden)
    return;
  const layers = layersOf(data), width = byId('charts').clientWidth;

  byId('charts').replaceChildren(...chartsOf(data).flatMap(chart => [
    make('h2', {}, chart.title, make('small', {}, chart.unit)), drawChart(data, chart, layers, width)]));
  byId('legend').replaceChildren(...layers.flatMap((layer, i) => !layer.used ? [] : make('li',
    { title: layer.name, pointerenter: () => pickLayer(i), pointerleave: () => pickLayer(-1) },
    swatch(layer.colour), layer.name)));
}
