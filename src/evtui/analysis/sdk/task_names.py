"""What the words in a task's name say of it. Authors name tasks freely, so each set is only a hint."""

from evtui.model.sdk.returned import words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


OF_A_ROUND = _words(
    "re retry rerun again attempt iteration round initial final first second before after red green baseline "
    "phase stage mode previous feedback status"
)
OF_A_COUNTER = _words("attempt attempts retry retries try")
OF_A_PART = _words("index id number step part chunk batch phase page item")
OF_ANY_TEST = _words(
    "test tests tdd suite run all full check gate verify verification confirm fix make pass passing implement "
    "implementation refactor"
)
OF_TESTS_MEANT_TO_FAIL = _words("red failing fail fails baseline reproduce repro write tdd")
OF_A_RED_PHASE = _words("red failing baseline reproduce repro")
OF_A_RELEASE = _words("ship deploy release publish merge push production")
OF_A_TEST_RUN = _words(
    "test tests pytest unittest jest vitest mocha rspec phpunit playwright cypress ctest tox"
)
OF_A_CHECK = _words("test tests check checks gate verify verification validate validation qa quality ci")
OF_A_BUILD = _words("build compile compiles compilation tsc typecheck")
OF_REWORK = _words(
    "revise revised revision rework reworked redo refine refined improve improved fix fixes fixed address amend "
    "amended adjust rewrite replan updated feedback"
)


def subject_of(name: str) -> frozenset[str]:
    """The words that stay the same from one round to the next."""
    return frozenset(words_of(name)) - OF_A_ROUND


def has_word(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(name))
