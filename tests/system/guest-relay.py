#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Serves, on a loopback port that it prints, what a guest answers on its --socket.

A request is the path and a newline.  An answer is its size, a newline, and the
whole HTTP response.
"""
import http.server
import socket
import sys

connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
guest = connection.makefile("rwb")


class Relay(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        guest.write(self.path.encode() + b"\n")
        guest.flush()
        self.wfile.write(guest.read(int(guest.readline())))

    def log_message(self, *arguments):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Relay)
print(server.server_port, flush=True)
server.serve_forever()
