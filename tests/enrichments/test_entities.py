import json
from importlib.util import find_spec

import pytest

from archivespark_py import ArchiveSparkError
from archivespark_py.enrichments import Entities
from tests.needs import need

VISIT = "Barack Obama met the president of Microsoft in Oslo on 4 May 2009."


@pytest.fixture(autouse=True)
def model():
    need(find_spec("spacy") and find_spec("en_core_web_sm"), "spaCy and en_core_web_sm")


def test_entities_are_distinct_and_nest_under_the_text(page):
    record = json.loads(page(f"<p>{VISIT}<p>{VISIT}").enrich(Entities).peek_json())
    entities = {"persons": ["Barack Obama"], "organizations": ["Microsoft"], "locations": ["Oslo"]}
    assert record["payload"]["string"]["html"] == {"body": {"text": {"entities": entities | {"dates": ["4 May 2009"]}}}}


def test_names_in_neighbouring_blocks_stay_apart(value):
    assert value(Entities, "<li>Angela Merkel<li>Barack Obama")["persons"] == ["Angela Merkel", "Barack Obama"]


def test_a_long_text_is_read_to_its_end(value):
    assert value(Entities, "It rained and then it stopped. " * 1500 + VISIT)["locations"] == ["Oslo"]


def test_a_model_can_be_a_folder_with_other_labels(value, tmp_path):
    import spacy

    nlp = spacy.blank("de")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Erika"}])
    nlp.to_disk(tmp_path / "model")
    assert value(Entities(tmp_path / "model"), "<p>Da kommt Erika")["persons"] == ["Erika"]


def test_a_missing_model_gives_the_command_that_installs_it(value):
    with pytest.raises(ArchiveSparkError, match="python -m spacy download fi_core_news_lg"):
        value(Entities(model="fi_core_news_lg"), "<p>Hei")
