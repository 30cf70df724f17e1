#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The page, in Chromium. Most cases use synthetic.shop(), which gives the expected figures."""

import re
from collections import Counter

from export import synthetic
from export.browser import DOWN, ENTER, ESCAPE, LEFT, RIGHT, TAB, UP, chromium
from export.case import Case
from export.synthetic import ODD_NAMES, Profile
from lib import ktap, local
from perfdata import built


def amount(cell):
    return int(cell.split()[0].replace(",", "")) if cell else 0


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(chromium())

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])

    def show(self, file, *words):
        if file:
            self.save(file)
        self.assertGreater(self.browser.open(self.export("html", *words)), 0)
        return self.browser

    def functions(self):
        rows = self.browser.rows("#function-rows")
        return [(name, amount(own), amount(total)) for own, total, name, _ in rows]

    def relatives(self, which):
        return {row[1]: amount(row[0]) for row in self.browser.rows(which) if len(row) == 2}

    def boxes(self):
        """Each one's name, and its width in percent."""
        found = self.browser.each("#flame div", "[e.textContent, parseFloat(e.style.width)]")
        return [(name, round(width)) for name, width in found]

    def focused(self):
        return self.browser.evaluate("document.activeElement.textContent")

    def test_a_real_run_has_the_totals_of_the_report(self):
        self.sep(*local.START, "-stacks", "fp", "-out", "r", "--", local.SPLIT, "5000")
        ours = self.recording()
        page = self.show(None, "-source-dir", str(ktap.ROOT / "selftests"))
        self.assertEqual(amount(page.text("#scope")), ours.summary["samples"])
        shown = {name: own for name, own, _ in self.functions()}
        for name in ("seventy", "thirty"):
            self.assertEqual(shown[name], ours.functions[name])
        page.click("#function-rows td", "main")
        self.assertIn("rounds((unsigned long)amount);", page.text("#source"))

    def test_samples_of_perf_count_by_their_periods(self):
        file = built.File()
        file.exec("app")
        for start, path, periods in (
            (1 << 20, "/rare", [9000]),
            (2 << 20, "/often", [200, 300] * 2),
        ):
            file.map(path, start)
            for period in periods:
                file.sample(start, period)
        (self.folder / "r").write_bytes(file.data())
        page = self.show(None)
        self.assertEqual(page.text("#scope").split()[:2], ["10,000", "events"])
        self.assertEqual(self.functions(), [("[rare]", 9000, 9000), ("[often]", 1000, 1000)])
        self.assertLessEqual({("[rare]", 90), ("[often]", 10)}, set(self.boxes()))

    def test_the_summary_has_every_warning(self):
        file = synthetic.shop()
        file.add("notices", code=b"any", text=b"a notice of the collector")
        stripped = file.module(b"/nowhere/libbare.so", 1, start=0x7000000)
        file.add("symbolizations", module=stripped, result=2)
        for _ in range(60):
            file.sample(1, 1, [file.add("locations", module=stripped)], flags=synthetic.CUT)
        file.tables["end"].clear()
        page = self.show(file)
        warnings = page.each("#warnings li", "e.checkVisibility() && e.textContent")
        self.assertLessEqual(set(self.recording().notices.values()), set(warnings))
        for words in ("lost 5 samples", "no PMU", "incomplete", "a notice", "libbare.so", " cut"):
            self.assertIn(words, "\n".join(warnings))
        self.assertIn("167, besides 100 idle and 5 lost", page.each("#metadata dd"))
        self.assertIn(("[libbare.so]", 60, 60), self.functions())

    def test_the_table_sorts_and_counts_recursion_once(self):
        page = self.show(synthetic.shop())
        rows = [("parse", 40, 40), ("sort", 30, 50), ("compare", 30, 30), ("main", 0, 90)]
        self.assertEqual(self.functions(), rows)
        for title, order in (
            ("Total", "main sort parse compare"),
            ("Total", "compare parse sort main"),
            ("Function", "compare main parse sort"),
        ):
            page.click("th button", title)
            self.assertEqual([row[0] for row in self.functions()], order.split())
        page.click("#function-rows td", "sort")
        self.assertEqual(self.relatives("#callers"), {"main": 50, "sort": 30})
        self.assertEqual(self.relatives("#callees"), {"sort": 30, "compare": 20})
        page.click("#callees button", "compare")
        self.assertEqual(self.relatives("#callers"), {"sort": 20, "[cut]": 10})

    def test_source_lines(self):
        (self.folder / "shop.c").write_text("".join(f"\tline<{n}>\n" for n in range(1, 50)))
        page = self.show(synthetic.shop(), "-inline", "-source-dir", ".")
        self.assertIn("skip.h", page.text("#source"))
        self.assertIn("not found", page.text("#source"))
        page.click("#function-rows td", "sort")
        rows = page.rows("#source")[1:]
        self.assertEqual([row[2] for row in rows], [str(line) for line in range(17, 24)])
        self.assertEqual(rows[3], ["30 30.00%", "50 50.00%", "20", "    line<20>"])

    def test_the_graph_zooms_and_is_searched(self):
        page = self.show(synthetic.shop())
        whole = [("all", 100), ("shop", 100), ("main", 90), ("[cut]", 10), ("sort", 50)]
        whole += [("parse", 40), ("compare", 10), ("sort", 30), ("compare", 20), ("sort", 30)]
        self.assertEqual(self.boxes(), whole)
        page.click("#flame div", "sort")
        self.assertEqual(
            self.boxes()[2:],
            [("main", 100), ("sort", 100), ("sort", 60), ("compare", 40), ("sort", 60)],
        )
        self.assertEqual(page.text("#chosen"), "sort")
        page.click("#unzoom")
        self.assertEqual(self.boxes(), whole)
        for query, share, names in (
            ("SOR", "50.00%", {"sort"}),
            ("/^(sort|comp)/", "60.00%", {"sort", "compare"}),
            ("/(/", "0.00%", set()),
        ):
            page.press("/" + query)
            self.assertEqual(page.text("#matched"), f"{share} match")
            self.assertEqual(set(page.each("#flame .match")), names)
            self.assertEqual({row[0] for row in self.functions()}, names)
            page.press(TAB)

    def test_the_timeline_filters_the_rest(self):
        page = self.show(synthetic.shop())
        edges = page.each("canvas, #surface, #axis", "e.getBoundingClientRect().right")
        self.assertEqual(len(set(edges)), 1)
        page.drag(".track canvas", 0.8, 0.3)
        self.assertRegex(page.text("#scope"), r"^50 samples from [23]\S* to [78]\S* s$")
        self.assertEqual(
            self.functions(),
            [("sort", 30, 40), ("parse", 10, 10), ("compare", 10, 10), ("main", 0, 50)],
        )
        self.assertIn(("parse", 20), self.boxes())
        page.click("#magnify")
        page.drag(".track canvas", 0.2, 0.6)
        self.assertEqual(self.functions(), [("sort", 20, 20), ("main", 0, 20)])
        page.click("#reset")
        page.click("#marks button", "sorting")
        self.assertEqual(page.text("#scope"), "50 samples from 4 to 9 s")
        self.assertEqual(page.each(".track button"), ["All threads", "shop 100", "clerk 101"])
        page.click("#by-cpu")
        page.click(".track button", "CPU 1")
        self.assertEqual(page.text("#scope"), "20 samples from 4 to 9 s of CPU 1")
        pixels = "e.getContext('2d').getImageData(0, e.height - 1, e.width, 1).data"
        lines = page.each(".track canvas", f"[...{pixels}]")
        self.assertEqual(
            [[bool(line[3::4][len(line) * tenth // 40]) for tenth in (5, 8)] for line in lines],
            [[True, True], [True, False], [False, True]],
        )

    def test_the_choice_of_event(self):
        page = self.show(synthetic.shop())
        page.click("#event option", "cache-misses")
        page.settle()
        self.assertEqual(self.functions(), [("sort", 7, 7), ("main", 0, 7)])
        page.click("#event option", "waits")
        page.settle()
        self.assertEqual(page.text("#scope"), "5.000 s")
        page.click("#marks button", "sorting")
        self.assertEqual(
            [row[::2] for row in page.rows("#function-rows")[:2]],
            [["2.000 s 66.67%", "parse"], ["1.000 s 33.33%", "sort"]],
        )

    def test_the_keyboard_alone(self):
        page = self.show(synthetic.shop())
        page.press("g" + DOWN * 3 + RIGHT)
        self.assertEqual(page.text("#pointed"), "40.00%, 40 samples: parse (shop)")
        page.press(LEFT + ENTER + DOWN + RIGHT)
        self.assertEqual((self.focused(), self.boxes()[3]), ("compare", ("sort", 100)))
        page.press(ESCAPE)
        self.assertEqual((self.focused(), self.boxes()[2]), ("all", ("main", 90)))
        page.press("f" + DOWN)
        self.assertEqual(page.text("#chosen"), "compare")
        page.press(TAB)
        self.assertEqual(self.focused(), "sort")
        page.press(ENTER)
        self.assertEqual(page.text("#chosen"), "sort")
        page.press("t" + UP)
        self.assertEqual(page.text("#scope"), "50 samples from 2.5 to 7.5 s")
        page.press(RIGHT * 3)
        self.assertEqual(page.text("#scope"), "50 samples from 5 to 10 s")
        page.press(ESCAPE)
        self.assertEqual(page.text("#scope"), "100 samples")

    def test_light_and_dark(self):
        def is_dark():
            style = page.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(re.findall(r"\d+", style)[0]) < 128

        page = self.show(synthetic.shop())
        for scheme in ("dark", "light"):
            page.prefer(scheme)
            self.assertEqual(is_dark(), scheme == "dark")
        page.click("#theme")
        self.assertTrue(is_dark())

    def test_odd_names_stay_text(self):
        page = self.show(synthetic.odd())
        names = list(ODD_NAMES.values())
        self.assertEqual(
            self.functions()[::-1], [(name, count, count) for count, name in enumerate(names, 1)]
        )
        self.assertEqual(page.each("#marks button"), names)
        self.assertEqual(page.each("#warnings li")[: len(names)], names)
        self.assertEqual(page.each("#function-rows .module")[-4], names[3])
        self.assertIn(("</script><img src=x><!--", 5), self.boxes())
        self.assertEqual(page.each("img, i, script[src]"), [])
        self.assertTrue(page.evaluate("document.body.scrollWidth <= innerWidth"))

    def test_the_policy_allows_nothing_else(self):
        self.save(synthetic.shop())
        path = self.export("html")
        self.assertNotRegex(path.read_text(), r"https?:|\bsrc=|href=|url\(")
        added = "<script>document.body.id = 'ran'</script><img src='data:,'><p style='color: red'>"
        path.write_text(path.read_text() + added)
        self.browser.open(path)
        self.assertEqual(self.browser.each("#ran"), [])
        refusals = Counter("Content Security Policy" in text for text in self.browser.complaints())
        self.assertEqual(refusals, {True: 3})

    def test_no_samples_and_a_page_that_was_cut(self):
        file = Profile(seconds=0)
        file.event(b"cpu-clock")
        page = self.show(file)
        page.press("g" + DOWN + ENTER + "f" + DOWN + "t" + UP + LEFT)
        self.assertEqual(page.text("#scope"), "0 samples")
        self.assertIn("no samples", page.text("#warnings"))
        path = self.folder / "out.html"
        path.write_bytes(path.read_bytes()[:-50])
        self.assertLess(page.open(path), 0)
        self.assertIn("export it again", page.text("#failure"))

    def test_more_threads_and_functions_than_fit(self):
        file = Profile()
        file.event(b"cpu-clock")
        module = file.module(b"/nowhere/p")
        for number in range(300):
            location = file.function(module, b"f%03d" % number)
            file.sample(number / 30, file.task(number + 1, b"p"), [location])
        for _ in range(900):
            file.sample(9, 1, [1])
        page = self.show(file)
        self.assertEqual(page.each(".track button")[256:], ["p 256", "All others"])
        self.assertEqual(self.boxes(), [("all", 100), ("p", 100), ("f000", 75)])
        self.assertEqual(page.each("#flame span", "e.title"), ["299 more, too narrow to show"])
        self.assertEqual(page.text("#listed"), "100 of 300")
        page.click("#more")
        self.assertEqual(len(self.functions()), 300)


if __name__ == "__main__":
    ktap.main()
