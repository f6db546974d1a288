"""A worker whose cases are named for their fates. It is apart from the tests so that it starts quickly."""

import os
import signal


class UnluckyWorker:
    def __init__(self, cases):
        if cases[0] == "no set-up":
            raise MemoryError("too large")
        self.is_spoiled = False

    def run(self, case):
        self.is_spoiled = case == "spoil"
        if case == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if case == "hang":
            signal.pause()
        if case != "work":
            raise ValueError(case)
        return {"process": os.getpid()}

    def check_health(self):
        if self.is_spoiled:
            raise RuntimeError("the device is lost")
