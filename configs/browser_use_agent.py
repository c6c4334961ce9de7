"""browser-use as a WebBench agent. It pins many packages, so give it an environment of its own:

    python -m venv bu-env && bu-env/bin/pip install 'browser-use>=0.13.14,<1'
    wtb-async webbench run --agent 'cmd:bu-env/bin/python browser_use_agent.py' --model MODEL

To test it, set WTB_BROWSER_USE_PYTHON to that Python and run tests/webbench/test_browser_use.py.
"""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

# Its telemetry would send the task, the URLs and the answer.
for name in ("ANONYMIZED_TELEMETRY", "BROWSER_USE_CLOUD_SYNC", "BROWSER_USE_VERSION_CHECK"):
    os.environ[name] = "false"
output, sys.stdout = sys.stdout, sys.stderr

from browser_use import Agent, Browser, ChatOpenAI, Tools  # noqa: E402
from browser_use.browser.watchdogs.popups_watchdog import PopupsWatchdog  # noqa: E402

tools, agreed, answers = Tools(), set(), []


@tools.action("Agree to a dismissed confirmation, by its exact message. Then repeat your action.")
async def agree(message: str):
    agreed.add(message)


async def on_TabCreatedEvent(self, event):
    """browser-use accepts every confirmation unseen. This leaves them to the model."""
    browser = self.browser_session
    tab = await browser.get_or_create_cdp_session(event.target_id, focus=False)

    def answer(dialog, session_id):
        accept = dialog["type"] == "alert" or dialog["message"] in agreed
        agreed.clear()
        told = "accepted" if accept else "dismissed"
        browser._closed_popup_messages.append(f"[{dialog['type']}, {told}] {dialog['message']}")
        reply = tab.cdp_client.send.Page.handleJavaScriptDialog({"accept": accept}, session_id)
        answers.append(asyncio.create_task(reply))

    tab.cdp_client.register.Page.javascriptDialogOpening(answer)
    await tab.cdp_client.send.Page.enable(session_id=tab.session_id)


PopupsWatchdog.on_TabCreatedEvent = on_TabCreatedEvent


async def trace(agent):
    history, usage = agent.history, await agent.token_cost_service.get_usage_summary()
    actions = [
        {
            "action": name,
            "target": arguments,
            "result": result.error or result.extracted_content,
            "url": step.state.url,
            "page": step.state_message,
        }
        for step in history.history
        if step.model_output
        for action, result in zip(step.model_output.action, step.result, strict=False)
        for name, arguments in action.model_dump(mode="json", exclude_none=True).items()
    ]
    tokens = {"input": usage.total_prompt_tokens, "output": usage.total_completion_tokens}
    return json.dumps(
        {
            "actions": actions,
            "final_url": actions[-1]["url"] if actions else None,
            "extracted_data": history.final_result(),
            "tokens_used": tokens,
        }
    )


async def main(task):
    async def save_checkpoint(agent):
        Path(task["checkpoint"]).write_text(await trace(agent))

    host = urlsplit(task["url"]).hostname.removeprefix("www.")
    sites = [host, *task.get("allowed_domains", [])]
    agent = Agent(
        task=task["task"],
        tools=tools,
        llm=ChatOpenAI(model=task["model"], base_url=task["base_url"]),
        browser=Browser(
            headless=True,
            executable_path=shutil.which("chromium"),
            enable_default_extensions=False,
            allowed_domains=[f"*.{site.partition(':')[0]}" for site in sites],
            downloads_path=task["downloads"],
        ),
        initial_actions=[{"navigate": {"url": task["url"]}}],
        available_file_paths=task.get("uploads"),
        use_vision=task.get("vision", False),
        use_judge=False,
        enable_signal_handler=False,
    )
    await agent.run(max_steps=task["max_steps"], on_step_end=save_checkpoint)
    if not agent.history.usage.total_tokens:  # it never reached its model, so say why
        sys.exit(next(filter(None, agent.history.errors()), "The model gave no reply"))
    print(await trace(agent), file=output)


asyncio.run(main(json.load(sys.stdin)))
