"""workload.py COUNT: a Python service's work, some 30 frames deep. It speaks as workload.c does for `compute`."""
import json
import statistics
import sys
import time

BLOCK = 100
ORDER = {"id": 42, "lines": [{"sku": f"A{number}", "price": number * 7 % 13} for number in range(20)]}


def price_of(line):
    return line["price"]


def handle_order():
    order = json.loads(json.dumps(ORDER))
    return sum(price_of(line) for line in sorted(order["lines"], key=price_of))


def middleware(depth):
    return middleware(depth - 1) if depth else handle_order()


def run(count):
    """Interruptions hit few requests, so a block's median is the time that each would take without them."""
    elapsed = undisturbed = 0
    for _ in range(count // BLOCK):
        times = []
        for _ in range(BLOCK):
            start = time.perf_counter_ns()
            middleware(25)
            times.append(time.perf_counter_ns() - start)
        elapsed += sum(times)
        undisturbed += statistics.median(times) * BLOCK
    print(f"{elapsed / count:.3f} {elapsed / undisturbed:.6f}", flush=True)


print("READY", flush=True)
while input() != "quit":
    run(int(sys.argv[1]))
