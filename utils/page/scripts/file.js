// SPDX-License-Identifier: GPL-2.0-or-later
// Answers a view from what a file holds, as wattrd would from the history.  Going into a group
// uses the file's label tree; the charts stay those of the whole file.
import { plural } from './format.js';
import { valueOf } from './measures.js';
import { cpuPerCall } from './table.js';
import { splitFilters } from './view.js';

const USUAL_ROWS = 50;
const MOST_FOUND = 10;

const keyOfNode = node => node.where?.split('=')[0];
const addValues = (sum, values) => Array.from({ length: Math.max(sum.length, values.length) },
  (_, i) => (sum[i] ?? 0) + (values[i] ?? 0));
const sumOf = rows => ({ values: rows.map(row => row.values).reduce(addValues, []) });

// One node for each name among `nodes`.
function mergeNodes(nodes) {
  const merged = new Map();

  for (const node of nodes) {
    const twin = merged.get(node.name);

    merged.set(node.name, twin ? {
      ...twin, values: addValues(twin.values, node.values), children: mergeNodes([twin, node].flatMap(one => one.children ?? [])),
    } : node);
  }
  return [...merged.values()];
}

// The highest nodes whose paths meet all of `filters`.
function nodesWithin(node, filters) {
  const left = filters.filter(filter => filter !== node.where);

  return left.length ? (node.children ?? []).flatMap(child => nodesWithin(child, left)) : [node];
}

function narrowFile(file, where) {
  const nodes = nodesWithin(file.tree, splitFilters(where));
  const tree = { name: 'all', ...sumOf(nodes), children: mergeNodes(nodes.flatMap(node => node.children ?? [])) };
  const rows = tree.children.length ? tree.children : mergeNodes(nodes);

  return {
    tree, rows, total: tree, nr_groups: rows.length, by: [...new Set(rows.map(keyOfNode))].filter(Boolean).join(', '),
    verdict: '', waited_for: [], woken_by: [], client_ns: 0,
    hints: [...file.hints, ...file.points ? [{ text: 'In a file, the charts always show all of its groups.' }] : []],
  };
}

function sortRows(data) {
  const collator = new Intl.Collator('en', { numeric: true });
  const value = {
    change: row => row.changes?.[data.show] ?? 0,
    cpu_per_call: row => cpuPerCall(data, row),
  }[data.sort] ?? (row => valueOf(data, row, data.sort));
  const compare = data.sort === 'name' ? (a, b) => collator.compare(a.name, b.name) : (a, b) => value(a) - value(b);

  return [...data.rows].sort(data.order === 'ascending' ? compare : (a, b) => compare(b, a));
}

const allNodes = node => [node, ...(node.children ?? []).flatMap(allNodes)];

export function askFile(file, view) {
  const data = { ...file, ...view.where && narrowFile(file, view.where) };
  const wanted = view.find.trim().toLowerCase();
  const matches = row => [row.name, row.where, row.text].some(text => text?.toLowerCase().includes(wanted));
  const absent = data.nr_groups - data.rows.length;

  if (file.loads[view.show])
    data.show = data.sort = view.show;
  data.sort = view.sort || data.sort;
  data.order = view.order || data.order;
  const sorted = sortRows(data).filter(matches);
  const names = new Set(sorted.map(row => row.name));

  data.rows = sorted.slice(0, Number(view.top) || USUAL_ROWS);
  data.nr_available = sorted.length;
  data.nr_matches = wanted ? sorted.length : data.nr_groups;
  const rest = [...sorted.slice(data.rows.length), !wanted && absent && file.rest].filter(Boolean);

  data.rest = rest.length ? sumOf(rest) : null;
  data.found = wanted ? mergeNodes(allNodes(data.tree).filter(node => node.where && !names.has(node.name) && matches(node))
    .slice(0, MOST_FOUND)) : [];
  if (absent)
    data.find_caveat = `${plural(absent, 'smaller group')} could not be searched, since this file has only their sum.`;
  return data;
}
