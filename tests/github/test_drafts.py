PROSE = "In lib 1.1, doubling 7 gives 21 where it should give 14."
SHOWS = {"script": "import lib\nlib.double(7)", "actual_value": "21", "expected_value": "14"}


def test_a_later_command_goes_on_with_the_draft(bot, github, index, chat):
    index.add_releases("lib", ".x")
    chat.replies.append(SHOWS)
    issue = github.open_issue(PROSE)
    for command in ("/repro package=lib", "/repro minimize"):
        github.comment(issue, command)
        bot.settle()
    first, second = github.bodies(issue)
    assert "**Regression in lib 1.1.**" in first and "A language model, `writer-1`, wrote" in first
    assert "Superseded" not in first and "def test_" in second
    assert (github.issues[issue]["labels"], len(chat.asked)) == (["repro: regression"], 1)


def test_a_private_report_is_sent_only_if_the_settings_allow_it(start_bot, github, chat):
    github.repo["private"] = True
    bot, answers = start_bot(), []
    for settings in ("package: lib", "package: lib\ndraft_private: true"):
        github.files[".github/repro.yml"] = settings
        issue = github.open_issue(PROSE)
        github.comment(issue, "/repro")
        bot.settle()
        answers.append((github.bodies(issue)[0].partition("\n")[2], github.issues[issue]["labels"]))
        assert len(chat.asked) == ("draft_private" in settings)
    assert answers[0] == answers[1] and "No script was found" in answers[0][0]
