"""For random pipelines, the planned result equals that of plain Polars running the steps in the order written."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from xxhash import xxh3_64_intdigest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.enrichments import Html, HtmlText
from tests.archives import gzipped, response, revisit

Items = HtmlText.of_each(Html.all("li"))
Letters = HtmlText.of(Html.first("title")).map("letters", lambda title: len(title))


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    """A folder of two archives, and every column of its captures, worked out here."""
    folder, rng, rows, pages = tmp_path_factory.mktemp("crawl"), random.Random(7), [], []
    for name in ("a.warc.gz", "b.warc.gz"):
        data = b""
        for _ in range(30):
            host, number = rng.choice(["a.org", "www.a.org", "b.com"]), rng.randrange(6)
            url, when = f"http://{host}/{number}", f"{rng.randint(2008, 2011)}0{rng.randint(1, 3)}01000000"
            is_revisit = bool(pages) and rng.random() < 0.3
            if not is_revisit:
                pages.append((rng.choice([None, "7", "12", "x", "hello"]), rng.sample("pqrs", rng.randrange(3))))
            title, items = rng.choice(pages) if is_revisit else pages[-1]
            body = (f"<title>{title}</title>" * bool(title) + "<ul>" + "".join(f"<li>{i}" for i in items)).encode()
            status = 200 if is_revisit else rng.choice([200, 200, 404])
            member = gzipped(revisit(url, when, body) if is_revisit else response(url, when, body, status))
            index = {"url": url, "timestamp": when, "status": status, "length": len(member), "offset": len(data)}
            derived = {"filename": name, "host": host, "year": int(when[:4]), "is_revisit": is_revisit}
            payload = {"title": title, "items": items, "letters": title and len(title)}
            hidden = {"_id": f"{name} {len(data)} {when} {url}", "_tie": len(rows), "_when": when}
            rows.append(index | derived | payload | hidden | {"_url": url})
            data += member
        (folder / name).write_bytes(data)
    return folder, pl.DataFrame(rows, infer_schema_length=None)


CONDITIONS = [
    col("status") == 200,
    col("year") >= 2009,
    col("host").str.ends_with(".org"),
    ~col("is_revisit"),
    col("title").str.len_chars() < 3,
    col("title").is_not_null(),
    col("letters") != 1,
    col("length") > col("length").mean(),
    col("offset").is_first_distinct(),
    col("offset").cum_count() % 3 > 0,
    col("length").map_elements(lambda length: divmod(length, 5)[1] > 0, return_dtype=pl.Boolean),
    pl.lit(True),
]
ASSIGNMENTS = [
    {"extra": col("length") * 2},
    {"extra": col("title").str.len_chars().fill_null(0)},
    {"extra": col("length").cum_sum()},
    {"extra": col("length").max().over("host")},
    {"offset": col("offset") // 1000},
    {"title": col("title").str.to_uppercase()},
    {"timestamp": pl.lit("1999")},
]


class Pipeline:
    """The same steps on a dataset and on a frame."""

    def __init__(self, folder, frame, rng):
        self.rng, self.frame, self.ties, self.order = rng, frame, ["_tie"], {}
        self.dataset = asp.load(folder, workers=rng.choice([1, 2, 3])).enrich(items=Items, letters=Letters)

    def both(self, step):
        self.dataset, self.frame = step(self.dataset), step(self.frame)

    def condition(self):
        first, second = self.rng.choices(CONDITIONS, k=2)
        return self.rng.choice([first, first & second, first | second])

    def filter(self):
        condition = self.condition()
        self.both(lambda rows: rows.filter(condition))

    def discard(self):
        condition = self.condition()
        self.dataset, self.frame = self.dataset.discard(condition), self.frame.filter(~condition.fill_null(False))

    def predicate(self):
        self.dataset = self.dataset.filter(asp.between_dates(2009, "2011-02"))
        self.frame = self.frame.filter(col("_when").is_between(pl.lit("2009"), pl.lit("201103")))

    def guarded_cast(self):
        self.both(lambda rows: rows.filter(col("title").str.contains(r"^\d+$")).filter(col("title").cast(int) > 0))

    def assign(self):
        assignment = self.rng.choice(ASSIGNMENTS)
        self.both(lambda rows: rows.with_columns(**assignment))

    def head(self):
        count = self.rng.choice([0, 3, 20, 40])
        self.both(lambda rows: rows.head(count))

    def sort(self):
        name, descending = self.rng.choice(["year", "length", "title", "host"]), self.rng.random() < 0.5
        self.dataset, self.order = self.dataset.sort(name, descending=descending), {"_sorted": descending}
        self.frame = self.ranked(self.frame.with_columns(_sorted=name), self.order)

    def ranked(self, frame, order):
        return frame.sort(
            [*order, *self.ties], descending=[*order.values(), *[False] * len(self.ties)], nulls_last=True
        )

    def pick(self, keys, order, count=1):
        ranked = self.ranked(self.frame.with_row_index("_place"), order)
        self.frame = ranked.filter(pl.int_range(pl.len()).over(keys) < count).sort("_place").drop("_place")

    def distinct(self):
        name = self.rng.choice(["url", "title", "year"])
        self.dataset = self.dataset.distinct(name)
        self.pick(name, self.order)

    def latest(self):
        self.dataset = self.dataset.latest()
        self.pick("_url", {"_when": True})

    def sample(self):
        seed = self.rng.randrange(9)
        ranks = [xxh3_64_intdigest(f"{seed} {identity}".encode()) for identity in self.frame["_id"]]
        self.dataset = self.dataset.sample(6, seed, by="host")
        self.frame = self.frame.with_columns(_rank=pl.Series(ranks, dtype=pl.UInt64))
        self.pick("host", {"_rank": False}, 6)

    def multiplied(self, frame, position):
        self.ties.append(position)
        self.frame = frame.with_columns(_id=pl.concat_str("_id", position, separator=" "))

    def explode(self):
        if self.frame.schema["items"] == pl.List:
            self.dataset = self.dataset.explode("items")
            numbered = self.frame.with_columns(_item=pl.int_ranges(col("items").list.len()))
            self.multiplied(numbered.filter(col("items").list.len() > 0).explode("items", "_item"), "_item")

    def join(self):
        if "label" not in self.frame:
            right = pl.DataFrame({"host": ["a.org", "b.com", "a.org"], "label": ["one", "two", "three"]})
            self.dataset = self.dataset.join(right, on="host")
            self.multiplied(
                self.frame.join(right.with_row_index("_right"), on="host", maintain_order="left_right"), "_right"
            )

    def finish(self):
        names = self.rng.sample([name for name in self.frame.columns if name[0] != "_"], 3)
        if self.rng.random() < 0.75:
            return self.both(lambda rows: rows.select(names))
        self.both(lambda rows: rows.group_by("host").agg(col("title").first(), col("length").sum(), pl.len()))
        self.frame = self.frame.sort("host")
        return None


STEPS = (
    "filter filter filter discard predicate guarded_cast assign assign head sort distinct latest sample explode join"
)


@pytest.mark.parametrize("seed", range(150))
def test_planned_result_equals_naive_result(crawl, seed):
    pipeline = Pipeline(*crawl, rng := random.Random(seed))
    for step in rng.choices(STEPS.split(), k=rng.randint(1, 6)):
        getattr(pipeline, step)()
    pipeline.finish()

    assert_frame_equal(pipeline.dataset.to_polars(), pipeline.frame, check_dtypes=False)
    assert pipeline.dataset.report.fetched <= pipeline.dataset.report.selected
    assert pipeline.dataset.count() == pipeline.frame.height
