"""Putting specs in a daemon's folder, and waiting for what comes of them."""

from tests.support import spec_text, until

LISTENER = """
streams: {numbers: {n: int}}
graphs:
  hear:
    - listen: numbers
    - write: NAME.jsonl
      from: {n: "${item.n}", edition: 1}
"""


def listener(name):
    return LISTENER.replace("NAME", name)


def put(folder, file, text):
    (folder / file).write_text(spec_text(text))


def reaches(daemon, name, status, also=lambda job: True):
    def matching():
        jobs = [job for job in daemon.client.jobs(status) if job["name"] == name]
        is_there = jobs and (status != "waiting" or jobs[0]["pid"])
        return is_there and also(jobs[0]) and jobs[0]

    return until(matching)


def errors(job):
    return [problem["message"] for problem in job["problems"] if problem["severity"] == "error"]
