// SPDX-License-Identifier: GPL-2.0-or-later
// Answers a view from what a file holds, as wattrd would from the history.  The file has exact sums
// by each key, and a label tree for what lies within a group.  The charts stay those of the whole file.
import { plural, quantity } from './format.js';
import { valueOf } from './measures.js';
import { cpuPerCall } from './table.js';
import { splitFilters } from './view.js';

const USUAL_ROWS = 50;
const MOST_FOUND = 10;

const keyOfNode = node => node.where?.split('=')[0];
const addValues = (sum, values) => Array.from({ length: Math.max(sum.length, values.length) },
  (_, i) => (sum[i] ?? 0) + (values[i] ?? 0));
const sumOf = rows => ({ values: rows.map(row => row.values).reduce(addValues, []) });

const less = (row, part) => ({ values: addValues(row.values, part.values.map(value => -value)) });

// One row for each name among `rows`.
function mergeRows(rows) {
  const twins = new Map();

  for (const row of rows)
    twins.set(row.name, twins.has(row.name) ? { ...row, ...sumOf([twins.get(row.name), row]) } : row);
  return [...twins.values()];
}

// The tree as rows with a `path` of nodes.  One that `isCut` stands for any children that the file left out.
function leavesOf(node, path = []) {
  const children = node.children ?? [];
  const own = less(node, sumOf([...children, node.cut].filter(Boolean)));

  return [{ ...own, path }, node.cut && { ...node.cut, path, isCut: true }]
    .filter(leaf => leaf && leaf.values.some(value => value >= 1))
    .concat(children.flatMap(child => leavesOf(child, [...path, child])));
}

const labelOf = (leaf, key) => leaf.path.filter(node => keyOfNode(node) === key).pop();

// True, false, or null where the label may be among those that were cut.
function meets(leaf, filter) {
  const [, key, not, value] = /^([^=!]*)(!?)=(.*)$/s.exec(filter) ?? [];
  const own = labelOf(leaf, key)?.where.slice(key.length + 1);

  return own === undefined && leaf.isCut ? null : ((own ?? '') === value) !== Boolean(not);
}

function treeOf(leaves, depth = 0) {
  const branches = new Map();

  for (const leaf of leaves.filter(one => one.path[depth])) {
    const { name } = leaf.path[depth];

    (branches.get(name) ?? branches.set(name, []).get(name)).push(leaf);
  }
  return {
    name: 'all', ...leaves[0]?.path[depth - 1], ...sumOf(leaves),
    children: [...branches.values()].map(branch => treeOf(branch, depth + 1)),
  };
}

function groupLeaves(leaves, key) {
  const without = { name: `(no ${key})`, where: `${key}=` };

  return mergeRows(leaves.filter(leaf => !leaf.isCut || labelOf(leaf, key))
    .map(leaf => ({ ...labelOf(leaf, key) ?? without, values: leaf.values })));
}

function narrowFile(file, { where, by }) {
  const filters = splitFilters(where), all = leavesOf(file.tree);
  const leaves = all.filter(leaf => filters.every(filter => meets(leaf, filter)));
  const doubtful = all.filter(leaf => leaf.isCut && !filters.some(filter => meets(leaf, filter) === false) &&
    filters.some(filter => meets(leaf, filter) === null));
  const exact = [file, ...Object.values(file.groupings)].flatMap(grouping => grouping.rows).find(row => row.where === where);
  const keys = file.keys.map(({ key }) => ({ key, nr_values: groupLeaves(leaves, key).length })).filter(key => key.nr_values > 1);
  const key = by || (keys[0]?.key ?? keyOfNode({ where: filters[filters.length - 1] }));
  const rows = leaves.length || !exact ? groupLeaves(leaves, key) : [exact];
  const total = exact ?? sumOf(leaves), rest = less(total, sumOf(rows));
  const lacking = exact ? 0 : valueOf(file, sumOf(doubtful), 'cpu_ns');

  return {
    tree: treeOf(leaves), rows, total, keys, by: key, nr_groups: rows.length,
    rest: rest.values.some((value, i) => value > 1e-9 * total.values[i]) && rest,
    verdict: '', waited_for: [], woken_by: [], client_ns: 0, text: null, latency: null, slow: [],
    hints: [...file.hints, ...[
      (lacking || valueOf(file, rest, 'cpu_ns') > 1e-9 * valueOf(file, total, 'cpu_ns')) &&
        `This file has only the sum of its smallest rows, so ${exact ? 'the total is whole, but its groups' : 'these figures'} ` +
        `may lack up to ${quantity(lacking + valueOf(file, rest, 'cpu_ns'), 'ns')} of CPU time.`,
      file.points && 'In a file, the charts always show all of its groups.',
    ].filter(Boolean).map(text => ({ text }))],
  };
}

function regroupFile(file, view) {
  if (view.where)
    return narrowFile(file, view);
  return view.by !== file.by && file.groupings[view.by] && { rest: null, ...file.groupings[view.by], by: view.by };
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
  const data = { ...file, ...regroupFile(file, view) };
  const fold = text => text.trim().replace(/\s+/g, ' ').toUpperCase().toLowerCase(), wanted = fold(view.find);
  const matches = row => [row.name, row.where, row.text].some(text => text && fold(text).includes(wanted));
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
  const rest = [...sorted.slice(data.rows.length), !wanted && data.rest].filter(Boolean);

  data.rest = rest.length ? sumOf(rest) : null;
  data.found = wanted ? mergeRows(allNodes(data.tree).filter(node => node.where && !names.has(node.name) && matches(node))
    .slice(0, MOST_FOUND)) : [];
  if (absent)
    data.find_caveat = `${plural(absent, 'smaller group')} could not be searched, since this file has only their sum.`;
  return data;
}
