"""`seamline.register`."""

import pytest

import seamline
from seamline.pipelines.ranges import networks

TABLE = "network,country,city\n10.0.0.0/8,NL,Delft\n10.1.0.0/16,BE,Gent\n2001:db8::/32,DE,Bonn\n"


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "geo.csv").write_text(TABLE)
    return path


def test_a_registered_function_gives_the_labels_of_the_table_as_it_was(spark, table):
    seamline.register(spark, "country", table, label="country")
    table.unlink()
    rows = spark.sql(
        "SELECT country(text), country(number), country(packed), country(NULL) FROM VALUES "
        "('10.1.2.3', 167772161, X'0A010001'), ('2001:db8::1', NULL, NULL), ('junk', 1, X''), "
        "(NULL, NULL, NULL) AS asked(text, number, packed)"
    ).collect()
    assert list(map(tuple, rows)) == [("BE", "NL", "BE", ""), ("DE", "", "", ""), ("",) * 4, ("",) * 4]

    seamline.register(spark, "country", spark.sql("SELECT '10.0.0.0/8' AS network, 'FR' AS label"))
    assert spark.sql("SELECT country('10.1.2.3')").first()[0] == "FR"


def test_integers_beside_nulls_are_right_or_refused(spark):
    seamline.register(spark, "site", spark.sql("SELECT '255.0.0.0/8' AS network, 'top' AS label"))
    asked = spark.range(2, numPartitions=1).selectExpr("site(if(id = 0, -1, NULL))")
    if spark.version < "4.1":
        with pytest.raises(Exception, match="put coalesce"):
            asked.collect()
    else:
        assert [row[0] for row in asked.collect()] == ["top", ""]


def test_what_cannot_be_a_function_is_refused(spark, table, monkeypatch):
    monkeypatch.setattr(networks, "MOST_SHARED_RANGES", 2)
    for arguments, cause in [
        (("country", table, table), "needs a SparkSession first"),
        ((spark, "geo.country", table), "letters, digits and underscores"),
        ((spark, "country", []), "at least one list"),
        ((spark, "country", table), "3 ranges are too many to send to every Spark task"),
    ]:
        with pytest.raises(seamline.UsageError, match=cause):
            seamline.register(*arguments, label="country")
