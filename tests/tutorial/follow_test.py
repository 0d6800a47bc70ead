"""That follow.py fails for a page that is wrong. The program here is a script, so nothing is compiled."""
import unittest
from unittest import mock

import follow

PAGE = """Save this as `echo.sh`:

```sh
echo ready
read -r word
```

In `echo.sh`, add this below the line `read -r word`:

```sh
echo "got $word"
```

In the first terminal, run it:

```console
$ bash echo.sh
ready
```

Type `hello` in the first terminal:

```text
got hello
```
"""


class Follow(unittest.TestCase):
    def fails(self, old, new, complaint):
        self.assertEqual(PAGE.count(old), 1)
        with self.assertRaisesRegex(follow.Broken, complaint):
            follow.follow(PAGE.replace(old, new), [])

    def test_a_true_page_passes(self):
        self.assertEqual(follow.follow(PAGE, []), {"terminal"})

    def test_other_output(self):
        self.fails("got $word", "lost $word", "should print 'got hello', and not 'lost hello'")

    def test_missing_output(self):
        self.fails('echo "got $word"', "true", "should print 'got hello', and not None")

    def test_further_output(self):
        self.fails('"got $word"', '"got $word"; echo more', "also printed 'more'")

    def test_a_failed_command(self):
        self.fails('"got $word"', '"got $word"; exit 3', "ended with the status 3")

    def test_a_program_that_never_answers(self):
        with mock.patch.object(follow, "PATIENCE", 0.2):
            self.fails("echo ready", "true", "gave up waiting")

    def test_an_addition_with_no_place(self):
        self.fails("the line `read -r word`", "the line `read`", "has the line `read` 0 times")

    def test_a_box_that_would_go_untested(self):
        self.fails("Save this as", "Here is", "nothing says what to do")


if __name__ == "__main__":
    unittest.main()
