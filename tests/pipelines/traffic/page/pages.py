"""Logs to make pages of, and what a page says."""

import html
import json
import random
import re
from pathlib import Path

import seamline
from tests.pipelines.traffic.oracle import START

EXAMPLES = Path(__file__).parents[4] / "examples"
HOUR, DAY = 3600, 86400
RULES = {"window": 10, "threshold": 5}
GOOGLE = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def hit(second, **fields):
    usual = {"client": "192.0.2.1", "path": "/a", "status": 200, "bytes": 5}
    return {"time": START + second, **usual, **fields}


def burst(start, length, rate, **fields):
    return [hit(second, **fields) for second in range(start, start + length) for _ in range(rate)]


def random_hits(length, count, seed=0):
    chance = random.Random(seed)
    return [
        hit(
            chance.randrange(length),
            client=f"192.0.2.{chance.randrange(250)}",
            path=f"/s{chance.randrange(14)}/{chance.randrange(3)}",
            status=chance.choice([101, 200, 200, 200, 301, 403, 404, 500, 503]),
            bytes=chance.randrange(9000),
            user_agent=chance.choice(["-", "Firefox", GOOGLE]),
            referrer=chance.choice(["-", "https://a.example/", "https://b.example/"]),
            request_time=chance.randrange(1, 100) / 100,
        )
        for _ in range(count)
    ]


def page_of(folder, hits, name="access.log", **settings):
    (folder / name).write_text("".join(json.dumps(one) + "\n" for one in hits))
    seamline.traffic(folder / name, to=folder / "report.html", **settings)
    return (folder / "report.html").read_text()


def words(markup):
    return html.unescape(re.sub("<.*?>", "", markup)).replace("\xa0", " ")


def terms(markup):
    return {words(name): words(value) for name, value in re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", markup)}


def figures(page):
    return terms(re.search('class="figures.*?</dl>', page)[0])


def cards(page):
    """The title, state and facts of each incident, without its details."""
    found = re.findall("<h3>(.*?)</h3>(.*?)</header>(.*?)<details", page)
    return [{"title": words(title), "state": words(state), **terms(facts)} for title, state, facts in found]


def lists(page):
    """The rows of each list, its heading first."""
    return {
        name: [
            tuple(map(words, re.findall("<t[hd].*?</t[hd]>", row)))
            for row in re.findall("<tr>(.*?)</tr>", rows)
        ]
        for name, rows in re.findall(
            '<section class="panel" id="([^"]*)"><h2>[^\n]*?<table>(.*?)</table>', page
        )
    }


def chart_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
