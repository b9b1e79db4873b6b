#!/usr/bin/python3 -IS
# SPDX-License-Identifier: GPL-2.0-or-later
"""Asks for a dump over netlink, makes the file "ready", and never reads the reply."""
import socket
import struct
import time

NETLINK_GENERIC, CONTROLLER, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 16, 3, 1, 2
REQUEST, DUMP, WATTR_CMD_DUMP = 0x1, 0x300, 1

link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def send(family, flags, command, attributes=b""):
    link.send(struct.pack("IHH8xBB2x", 20 + len(attributes), family, flags, command, 1) + attributes)


send(CONTROLLER, REQUEST, GET_FAMILY, struct.pack("HH8s", 10, FAMILY_NAME, b"wattr"))
after_header = link.recv(4096).split(struct.pack("HH", 6, FAMILY_ID), 1)[1]
send(struct.unpack_from("H", after_header)[0], REQUEST | DUMP, WATTR_CMD_DUMP)
open("ready", "w").close()
time.sleep(600)
