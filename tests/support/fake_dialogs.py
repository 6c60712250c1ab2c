"""A program in a pane that draws what it is told to, and notes each key with the time at which it came.

An order is a line of JSON in a FIFO: a screen, and the order that each key leads to. `{typed}` in a screen stands for
the text that has been typed into it, or else for the order's placeholder. An order's record is added to the log.
The pane's title counts the orders and keys whose effect has been drawn.
"""

import json
import os
import select
import sys
import time
import tty

orders, keys = os.open(sys.argv[1], os.O_RDWR), os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND)
tty.setraw(0)
order, typed, inputs = {"screen": "", "on": {}}, "", 0
with open(orders, "rb", buffering=0) as lines:
    while True:
        screen = order["screen"].replace("{typed}", typed or order.get("placeholder", "")).replace("\n", "\r\n")
        os.write(1, f"\x1b[H\x1b[2J{screen}\x1b]2;{inputs}\a".encode())
        inputs += 1
        if orders in select.select([0, orders], [], [])[0]:
            order, typed = json.loads(lines.readline()), ""
            continue
        if not (key := os.read(0, 4096).decode()):
            break
        os.write(keys, json.dumps([key, time.time()]).encode() + b"\n")
        if order["on"].get(key) == "exit":
            break
        if key in order["on"]:
            order = order["on"][key]
            if record := order.get("record"):
                with open(sys.argv[3], "a") as log:
                    print(json.dumps(record).replace("{typed}", json.dumps(typed)[1:-1]), file=log)
            typed = ""
        else:
            typed = typed[: -len(key)] if key.startswith("\x7f") else typed + key
