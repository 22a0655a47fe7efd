import random
import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from archivespark_py import ArchiveSparkError, col, has_date, load
from archivespark_py.enrichments import HtmlText
from archivespark_py.plan.planner import plan
from tests.archives import gzipped, response

HOSTS = ("a.example.org", "b.example.org", "radio.test.com")
ON_USE = ("host", "domain", "year", "path", "datetime", "title", "text", "links", "http_headers")


def capture(number):
    title = "" if number % 5 == 0 else f"<title>{('Radio', 'News', 'Nieuws')[number % 3]} {number % 4}</title>"
    body = f"{title}<p>page {number}</p>" + '<a href="/x">x</a>' * (number % 3)
    mime = None if number % 7 == 0 else "text/html"
    url = f"http://{HOSTS[number // 2 % 3]}/{number:02}"
    return response(url, f"{2008 + number % 4}{1 + number % 12:02}", body.encode(), (200, 200, 404)[number % 3], mime)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "crawl.warc.gz"
    path.write_bytes(gzipped(*map(capture, range(24))))
    return load(path)


@pytest.fixture(scope="module")
def whole(records):
    return pl.SQLContext(records=records.with_columns(*ON_USE).to_polars(), eager=True)


def run(records, query):
    result = records.sql(query)
    return result.to_polars().rows(), result.report.fetched


CONDITIONS = [
    *("status = 200", "status IN (404, 500)", "year BETWEEN 2009 AND 2010", "timestamp > '2009'", "mime IS NULL"),
    *("mime NOT IN ('text/css')", "host IN ('a.example.org', 'b.example.org')", "domain <> 'test.com'"),
    *("title ILIKE '%radio%'", "title IS NOT NULL", "title NOT LIKE 'N%'", r"text ~ '\d\d'", "length(title) > 6"),
    *("datetime >= '2010-01-01'", "array_length(links) > 0", "http_headers['Content-Type'] = 'text/html'"),
    *("year = (SELECT max(year) FROM records)", "host IN (SELECT host FROM records WHERE path < '/03')"),
    *("title NOT IN (SELECT title FROM records WHERE year = 2009)", "url ~* 'RADIO'", "url !~ '1$'"),
]
VALUES = [
    *("host", "domain", "year", "status", "mime", "title", "upper(title)", "year % 2", "coalesce(mime, 'none')"),
    *("CASE WHEN status = 200 THEN title ELSE host END", "substr(timestamp, 1, 6)", "status / 8", "title || path"),
    *("year::text", "TRY_CAST(right(title, 1) AS int)", "extract(month FROM datetime)", "trim(title)"),
]
AGGREGATES = [
    *("count(*)", "count(title)", "count(DISTINCT title)", "sum(length)", "max(title)", "min(datetime)"),
    *("round(avg(year), 1)", "max(year) - min(year)", "count(*) FILTER (WHERE status = 404)", "count(1)"),
    "sum(CASE WHEN datetime > '2009-06-01' THEN 1 ELSE 0 END)::bigint",
]
WINDOWS = [
    "row_number() OVER (PARTITION BY host ORDER BY timestamp DESC, url)",
    "rank() OVER (ORDER BY title DESC)",
    "count(*) OVER (PARTITION BY mime)",
]


def random_query(seed):
    """Always in a total order, so that LIMIT has one right answer."""
    chance = random.Random(seed)
    pick = chance.choice
    either = f"({pick(CONDITIONS[:16])} OR {pick(CONDITIONS[:16])})"
    conditions = chance.sample([*CONDITIONS, either, f"NOT {either}"], chance.randrange(3))
    where = f"WHERE {' AND '.join(conditions)}" if conditions else ""
    first, second = chance.sample(VALUES, 2)
    total = pick(AGGREGATES)
    rest = f"FROM records {where}"
    query = pick(
        [
            f"SELECT {first} AS a, url AS b {rest}",
            f"SELECT DISTINCT {first} AS a, {second} AS b {rest}",
            f"SELECT {first} AS a, {total} AS b {rest} GROUP BY 1 {pick(['', 'HAVING count(*) > 2'])}",
            f"SELECT {total} AS a, {pick(AGGREGATES)} AS b {rest}",
            f"SELECT {pick(WINDOWS)} AS a, url AS b {rest}",
            f"SELECT {first} AS a, url AS b {rest} QUALIFY {pick(WINDOWS)} <= 2",
            f"WITH t AS (SELECT {first} AS x, url {rest}) SELECT x AS a, count(*) AS b FROM t GROUP BY x",
            f"SELECT title AS a, url AS b {rest} UNION SELECT host AS a, path AS b FROM records WHERE year = 2008",
            f"SELECT t.n AS a, r.title AS b FROM records r {pick(['', 'LEFT'])} JOIN "
            f"(SELECT host AS h, {total} AS n {rest} GROUP BY host) t ON r.host = t.h WHERE r.status = 200",
        ]
    )
    order = pick(["", " DESC", " NULLS FIRST", " DESC NULLS LAST"])
    return f"{query} ORDER BY a{order}, b {pick(['', '', 'LIMIT 4', 'LIMIT 3 OFFSET 2'])}"


@pytest.mark.parametrize("seed", range(120))
def test_equals_polars_on_the_fully_computed_table(records, whole, seed):
    query = random_query(seed)
    nulls_last = re.sub("DESC(?! NULLS)", "DESC NULLS LAST", query)
    assert_frame_equal(records.sql(query).to_polars(), whole.execute(nulls_last))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT domain, count(*), max(year), min(year), upper(domain) FROM records GROUP BY 1",
        "SELECT host, count(*) AS n FROM records GROUP BY ALL",
        "SELECT url, unnest(links) AS link FROM records",
        "SELECT link.url, count(*) FROM (SELECT unnest(links) AS link FROM records) t GROUP BY 1",
        "SELECT DISTINCT ON (host) host, url, title FROM records ORDER BY host, url DESC",
        "SELECT host, count(*) AS n FROM records GROUP BY ROLLUP (host)",
        "SELECT host, sum(1) AS n FROM records GROUP BY host",
        "SELECT host, rank() OVER (ORDER BY max(url) DESC) AS place FROM records GROUP BY host",
        "SELECT url, n FROM records JOIN (SELECT host, count(*) AS n FROM records GROUP BY 1) t USING (host)",
        "SELECT r.url, s.url AS other FROM records r JOIN records s ON r.host = s.host AND r.year < s.year",
        "SELECT url FROM records r WHERE EXISTS (SELECT 1 FROM records s WHERE s.host = r.host AND s.path = '/00')",
        "SELECT url, kind FROM records JOIN (VALUES (200, 'ok')) AS v(code, kind) ON status = code",
        "SELECT url FROM records WHERE year = 2008 EXCEPT SELECT url FROM records WHERE status = 404",
        "SELECT 1 AS one FROM records",
        "SELECT 5 // 2 AS two",
        "SELECT count(*) FROM records WHERE status = 999",
        "SELECT length, \"offset\" FROM records WHERE title = 'it''s'",
    ],
)
def test_equals_polars_on_rarer_forms(records, whole, query):
    assert_frame_equal(records.sql(query).to_polars(), whole.execute(query), check_row_order=False)


@pytest.mark.parametrize(
    ("query", "rows", "fetched"),
    [
        ("SELECT count(*) FROM records WHERE domain = 'test.com'", [(8,)], 0),
        ("SELECT count(*) FROM (SELECT url, title FROM records) t", [(24,)], 0),
        ("SELECT count(*) FROM records WHERE title LIKE 'Radio%' AND year IN (2009)", [(2,)], 6),
        ("SELECT title FROM records ORDER BY path DESC LIMIT 2", [("Nieuws 3",), ("News 2",)], 2),
        ("SELECT title FROM records ORDER BY path LIMIT 1 OFFSET 3", [("Radio 3",)], 1),
        ("SELECT title FROM records WHERE path = (SELECT max(path) FROM records)", [("Nieuws 3",)], 1),
        ("SELECT title FROM records WHERE url IN (SELECT max(url) FROM records)", [("Nieuws 3",)], 1),
        ("WITH p AS (SELECT * FROM records WHERE path = '/01') SELECT title FROM p", [("News 1",)], 1),
        (
            "SELECT title FROM records QUALIFY row_number() OVER (PARTITION BY domain ORDER BY path DESC) = 1",
            [("Radio 1",), ("Nieuws 3",)],
            2,
        ),
        (
            "SELECT title FROM records r JOIN (SELECT min(url) AS u FROM records WHERE year = 2009) m ON r.url = m.u",
            [("News 1",)],
            1,
        ),
        (
            "SELECT title FROM records WHERE path = '/01' UNION ALL SELECT title FROM records WHERE path = '/02'",
            [("News 1",), ("Nieuws 2",)],
            2,
        ),
    ],
)
def test_reads_only_the_payloads_that_it_needs(records, query, rows, fetched):
    assert run(records, query) == (rows, fetched)
    assert (f"reads {fetched} captures" if fetched else "no archive is opened") in records.sql(query).explain()


@pytest.mark.parametrize(("kind", "count"), [("SEMI", 8), ("LEFT SEMI", 8), ("ANTI", 16), ("LEFT ANTI", 16)])
def test_kind_of_join_is_not_taken_for_an_alias(records, kind, count):
    radio = "(SELECT host FROM records WHERE domain = 'test.com') t"
    assert run(records, f"SELECT count(*) FROM records {kind} JOIN {radio} USING (host)") == ([(count,)], 0)


def test_star_means_the_visible_columns(records):
    assert records.sql("SELECT * FROM records WHERE title = 'x'").columns == records.columns
    assert records.select("url", "year").sql("SELECT *, title FROM records").columns == ["url", "year", "title"]
    inner = "(SELECT * EXCLUDE (year) FROM records) t"
    assert records.select("url", "year").sql(f"SELECT * FROM {inner} ORDER BY title").columns == ["url"]


def test_text_may_stand_in_double_quotes(records):
    query = 'SELECT count(*) FROM records WHERE "host"="a.example.org" AND (mime IN ("text/html") OR "/00"=path)'
    assert run(records, query) == ([(7,)], 0)


def test_names_and_keywords_take_any_case(records):
    query = "select Host, COUNT(*) as N from RECORDS R where r.Status = 404 and `Year` > 0 group by HOST order by n;"
    frame = records.sql(query).to_polars()
    assert frame.to_dict(as_series=False) == {"host": ["b.example.org", "radio.test.com"], "N": [4, 4]}


def test_group_by_means_an_alias_rather_than_an_on_use_column(records):
    query = "SELECT left(timestamp, 4) AS year, count(*) FROM records GROUP BY year HAVING year > '2010'"
    assert run(records, query) == ([("2011", 6)], 0)


def test_columns_named_like_keywords_need_no_quotes(records):
    query = (
        "SELECT offset, timestamp, text, year, length > 0 AS l FROM records WHERE timestamp LIKE '2008%' AND offset = 0"
    )
    assert run(records, query)[0] == [(0, "20080101000000", "page 0", 2008, True)]


def test_sees_earlier_steps_and_enrichments_of_unknown_type(records):
    counted = records.filter(has_date(2009)).enrich(words=HtmlText.map("words", lambda text: len(text.split())))
    result = counted.sql("SELECT words, count(*) AS n FROM records WHERE words > 2 GROUP BY 1").filter(col("n") > 0)
    assert result.to_polars().rows() == [(3, 4)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT titel FROM records", "Did you mean 'title'"),
        ('SELECT "titel" FROM records', "Did you mean 'title'"),
        ("SELECT url FROM records WHERE lower(\"titel\") = 'x'", "Did you mean 'title'"),
        ('SELECT host, count("titel") FROM records GROUP BY 1', "Did you mean 'title'"),
        ("SELECT url FROM pages", "no table pages"),
        ("SELECT url, count(*) FROM records GROUP BY host", "'url' is neither in GROUP BY"),
        ("SELECT url FROM records ORDER BY 2", "no column number 2"),
        ("SELECT url FROM records WHERE (", "syntax error at line 1"),
        ("SELECT 'open FROM records", "never closed"),
        ("SELECT nonsense(url) FROM records", "nonsense"),
        ("DROP TABLE records", "exactly one SELECT"),
        ("SELECT 1; SELECT 2", "exactly one SELECT"),
        ("", "exactly one SELECT"),
        (f"SELECT {'(' * 2000}1{')' * 2000}", "nested too deeply|syntax error"),
    ],
    ids=lambda value: value[:50],
)
def test_a_mistake_is_named(records, query, message):
    with pytest.raises(ArchiveSparkError, match=message):
        records.sql(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM read_csv('{}')",
        "SELECT * FROM '{}'",
        "SELECT url FROM records WHERE url IN (SELECT url FROM read_csv('{}'))",
        "SELECT 1 FROM records, LATERAL read_csv('{}')",
        "SELECT 1 FROM (records CROSS JOIN read_csv('{}'))",
        "WITH records AS (SELECT * FROM read_csv('{}')) SELECT * FROM records",
        "SELECT url FROM records UNION SELECT url FROM READ_CSV('{}') t",
    ],
)
def test_reads_no_other_file(records, tmp_path, query):
    (tmp_path / "other.csv").write_text("url\nsecret\n")
    with pytest.raises(ArchiveSparkError, match="reads only this dataset"):
        records.sql(query.format(tmp_path / "other.csv"))


def test_rows_are_no_longer_captures(records):
    with pytest.raises(ArchiveSparkError, match="after group_by or sql"):
        records.sql("SELECT url FROM records").filter(has_date(2008))


def test_nulls_sort_last_in_both_directions(records):
    assert run(records, "SELECT title FROM records ORDER BY title DESC LIMIT 1")[0] == [("Radio 3",)]
    assert run(records, "SELECT title FROM records ORDER BY title DESC NULLS FIRST LIMIT 1")[0] == [(None,)]


def test_numbers_keep_their_size_and_precision(records):
    query = "SELECT sum(year * 1000000), count(*) * 1.0 / 7000000000 FROM records"
    assert run(records, query)[0] == [(6 * (2008 + 2009 + 2010 + 2011) * 10**6, pytest.approx(24 / 7e9, abs=0))]


def test_groups_take_every_aggregate_of_polars(records):
    query = "SELECT domain, max_by(host, path), count_if(status = 404) FROM records GROUP BY 1 ORDER BY 1"
    assert run(records, query)[0] == [("example.org", "b.example.org", 4), ("test.com", "radio.test.com", 4)]
    with pytest.raises(ArchiveSparkError, match="GROUP BY"):
        records.sql("SELECT upper(url), count(*) FROM records GROUP BY host")


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("STATUS = 200", 16),
        ("status = '404' AND Year IN ('2008', 2009)", 4),
        ('mime = "text/html"', 20),
        ("datetime >= '2011-01-01'", 6),
        ("datetime >= TIMESTAMP '2011-01-01 00:00:00'", 6),
        ("http_headers['Content-Type'] IS NULL", 4),
        ("year > avg(year)", 12),
        ("row_number() OVER (PARTITION BY host ORDER BY url) = 1", 3),
        ("title LIKE 'Radio%' -- a remark", 6),
    ],
)
def test_filter_and_discard_read_text_as_sql_does(records, condition, count):
    kept = records.filter(condition)
    assert (kept.count(), records.discard(condition).count()) == (count, 24 - count)
    assert kept.columns == records.columns


@pytest.mark.parametrize(
    "condition",
    [
        "YEAR = 2009",
        "year IN ('2009')",
        "datetime BETWEEN '2009-01-01' AND '2009-12-31'",
        "timestamp LIKE '2009%' AND status > 0",
    ],
)
def test_text_on_the_index_runs_before_an_earlier_payload_filter(records, condition):
    chosen = records.filter("title IS NOT NULL").filter(condition)
    assert (chosen.count(), chosen.report.fetched) == (5, 6)


def test_text_bounds_the_index(records):
    bounds = plan(records.filter("STATUS IN (200, 404) AND `Year` = '2009'")._query).bounds
    assert (bounds.statuses, bounds.start) == ({200, 404}, "20090101000000")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("status = 200 mime", "syntax error at line 1, near 'mime'"),
        ("status = 200 ORDER BY url", "syntax error"),
        ("status = 200; year = 2008", "not one condition"),
        ("", "not one condition"),
        ("statsu = 200", "Did you mean 'status'"),
        ("timestamp > 2008", "'timestamp' is text"),
        ("nonsense(url)", "nonsense"),
        ("url IN (SELECT url FROM records)", "more than a condition on a row"),
    ],
)
def test_a_mistake_in_a_filter_is_named(records, condition, message):
    with pytest.raises(ArchiveSparkError, match=message):
        records.filter(condition)
