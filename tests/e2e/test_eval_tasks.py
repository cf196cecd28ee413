"""Harbor's task format. Each task exercises one setting, and its verifier passes only if that setting took effect."""

import json

from fakes.sample_tasks import CHECK_CONDITION, SOLVE_COMMAND, build_reward_script
from testbed.namespace_client import get_true_condition

SEPARATE_VERIFIER = '[verifier]\nenvironment_mode = "separate"'


def get_verdicts(trials, arm):
    return {task: trial["verdict"] for (task, trial_arm), trial in trials.items() if trial_arm == arm}


def get_attempt_reasons(trial):
    return [attempt["reason"] for attempt in trial["attempts"]]


def test_trial_honors_each_task_setting(eval_client, images):
    add_task = eval_client.add_task
    add_task(
        "users",
        tables='[agent]\nuser = "ada"',
        solve="id -u > who; id -G >> who; echo $HOME >> who",
        test=build_reward_script('[ "$(id -u) $(xargs < who)" = "0 1000 1000 50 /home/ada" ]'),
    )
    add_task(
        "image-user",
        images.unprivileged,
        solve="id -u > who",
        test=build_reward_script('[ "$(id -u) $(cat who) $PWD" = "1000 1000 /home/ada" ]'),
    )
    add_task(
        "variables",
        environment='workdir = "/new/dir"\nenv = {A = "${GIVEN}", B = "${KUBERNETES_PORT:-unset}"}\nmemory = "0.25G"',
        tables='[verifier]\nenv = {C = "v"}\n[solution]\nenv = {D = "s"}',
        solve='echo "$A $B ${C:-} $D" > seen',
        test=build_reward_script('[ "$(cat /new/dir/seen) $C ${D:-}" = "yes unset  s v " ]'),
    )
    add_task(
        "service-outlives-agent",
        solve="mkdir www; echo 42 > www/index.html; httpd -p 8000 -h www",
        test=build_reward_script('[ "$(wget -qO- 127.0.0.1:8000)" = 42 ]'),
    )
    add_task("agent-kills-everything", solve=f"{SOLVE_COMMAND}; kill -9 -1")
    add_task("agent-kills-by-pattern", solve=f"pkill -f 'slee[p]'; sleep 0.2; {SOLVE_COMMAND}")
    add_task("agent-times-out", solve=f"{SOLVE_COMMAND}; sleep 600", tables="[agent]\ntimeout_sec = 2")
    add_task(
        "commits-without-identity",
        images.debian,
        environment='workdir = "/repo"',
        solve=f"git init -q . && {SOLVE_COMMAND} && git add . && git commit -qm work",
        test=build_reward_script("git cat-file -e HEAD:answer"),
    )
    add_task(
        "both-reward-files",
        test='echo 0 > /logs/verifier/reward.txt; echo \'{"a": 1, "b": 1.5}\' > /logs/verifier/reward.json; exit 3',
    )
    add_task(
        "healthcheck",
        tables='[environment.healthcheck]\ncommand = "[ -e /tmp/1 ] && touch /tmp/2; touch /tmp/1; [ -e /tmp/2 ]"\n'
        "interval_sec = 0.1",
        solve=f"[ -e /tmp/2 ] && [ -e given ] && [ ! -e /tests ] && {SOLVE_COMMAND}",
    )
    (eval_client.tasks_directory / "healthcheck/environment/Dockerfile").rename(
        eval_client.tasks_directory / "healthcheck/environment/given"
    )
    add_task(
        "separate",
        top_level='artifacts = ["/app/answer", {source = "/app/out", exclude = ["*.tmp"]}]',
        tables=f'{SEPARATE_VERIFIER}\n[[verifier.collect]]\ncommand = "cp answer /logs/artifacts/hooked"',
        solve=f"{SOLVE_COMMAND}; mkdir out; touch stray out/kept out/x.tmp",
        test=build_reward_script(
            f"{CHECK_CONDITION} && [ -e /logs/artifacts/hooked -a -e out/kept -a ! -e stray -a ! -e out/x.tmp ]"
        ),
    )
    passing = sorted(path.name for path in eval_client.tasks_directory.iterdir())
    forged_directory = "/dradar-outbox/verifier/verifier"
    add_task(
        "wrong-answer", solve=f"echo 41 > answer; mkdir -p {forged_directory}; echo 1 > {forged_directory}/reward.txt"
    )
    add_task("forged-reward", solve="echo 1 > /logs/verifier/reward.txt", test="true")
    add_task("verifier-times-out", test="sleep 600", tables="[verifier]\ntimeout_sec = 1")
    add_task("excluded", "no.such/image")

    eval_client.start_eval("oracle", tasks={"values": {"GIVEN": "yes"}, "exclude": ["ex*"]}, concurrency=6)
    trials = eval_client.wait_for_trials()

    other_verdicts = {"wrong-answer": "Fail", "forged-reward": "Invalid", "verifier-times-out": "Invalid"}
    assert get_verdicts(trials, "oracle") == dict.fromkeys(passing, "Pass") | other_verdicts
    assert get_attempt_reasons(trials["forged-reward", "oracle"]) == ["RewardMissing"]
    assert get_attempt_reasons(trials["verifier-times-out", "oracle"]) == ["VerifierTimedOut"]
    assert trials["agent-times-out", "oracle"]["attempts"][0]["agent"]["outcome"] == "TimedOut"
    assert trials["both-reward-files", "oracle"]["attempts"][0]["score"] == 1.25
    record = trials["variables", "oracle"]["attempts"][0]["record"]
    assert "limits memory=256Mi" in record["resources"]
    assert record["image"] == images.bare

    eval_client.user.run_kubectl("dradar", "regrade", "e")
    regraded = eval_client.wait_for_trials()
    assert [grading["score"] for grading in regraded["separate", "oracle"]["gradings"]] == [1, 1]
    assert [trial["attempts"] for trial in regraded.values()] == [trial["attempts"] for trial in trials.values()]
    report = json.loads(eval_client.user.run_kubectl("dradar", "report", "e", "-o", "json").stdout)
    assert report["harnesses"][0]["pass_rate"] == len(passing) / (len(passing) + 1)
    assert get_true_condition(eval_client.user.get_object("deval/e"), "Complete")["reason"] == "NotAllScored"
