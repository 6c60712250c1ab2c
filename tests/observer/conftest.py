import pytest

from tests.support.records import Claude
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("first"), log.says("reply"))
    return log
