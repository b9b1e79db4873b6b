// SPDX-License-Identifier: GPL-2.0-or-later
// chdb-server.js CHDB PORT DIRECTORY: as much of ClickHouse's HTTP interface as wattr uses.
// The statements reach the engine as they came.
/* eslint-env node */
const fs = require('fs');
const http = require('http');
const zlib = require('zlib');

const [library, port, directory] = process.argv.slice(2);
const session = new (require(library).Session)(`${directory}/data`);

async function run(sql) {
  return Buffer.from((await session.queryAsync(sql, { format: 'TabSeparated' })).bytes());
}

function insert(statement, data) {
  fs.writeFileSync(`${directory}/input`, data);
  return run(statement.replace(/ FORMAT /, ` FROM INFILE '${directory}/input' FORMAT `));
}

// The tables that come with a query are temporary ones in the real server too.
async function runForm(request, body, parameters) {
  const headers = { 'content-type': request.headers['content-type'] };
  const form = await new Response(body, { headers }).formData();

  for (const [name, file] of form) {
    if (name === 'query')
      continue;
    await run(`CREATE OR REPLACE TEMPORARY TABLE ${name} (${parameters.get(`${name}_structure`)})`);
    await insert(`INSERT INTO ${name} FORMAT ${parameters.get(`${name}_format`)}`,
      Buffer.from(await file.arrayBuffer()));
  }
  return run(form.get('query'));
}

function answer(request, body) {
  const parameters = new URL(request.url, 'http://localhost').searchParams;

  if (request.method === 'GET')
    return 'Ok.\n';
  if (parameters.has('query'))
    return insert(parameters.get('query'), zlib.inflateSync(body));
  if (request.headers['content-type'].startsWith('multipart/'))
    return runForm(request, body, parameters);
  return run(body.toString());
}

// A session runs one statement at a time.
let queue = Promise.resolve();

http.createServer((request, response) => {
  const chunks = [];

  request.on('data', chunk => chunks.push(chunk));
  request.on('end', () => {
    queue = queue.then(() => answer(request, Buffer.concat(chunks))).then(
      output => response.end(output),
      error => response.writeHead(500).end(error.message));
  });
}).listen(port, '127.0.0.1');
