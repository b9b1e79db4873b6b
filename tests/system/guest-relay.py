#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Serves, on a loopback port that it prints, what a guest answers on its --socket.

A request is the path and a newline.  An answer is its size, a newline, and the
whole HTTP response.
"""
import http.server
import socket
import sys
import threading

connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
guest = connection.makefile("rwb")
turn = threading.Lock()


class Relay(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with turn:
            guest.write(self.path.encode() + b"\n")
            guest.flush()
            response = guest.read(int(guest.readline()))
        self.wfile.write(response)

    def log_message(self, *arguments):
        pass


# A browser opens connections that it then leaves idle.
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay)
print(server.server_port, flush=True)
server.serve_forever()
