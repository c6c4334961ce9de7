import json
import sys

task = json.load(sys.stdin)
promised = "format id url category task max_steps timeout_s model base_url storage_state"
assert task.keys() >= {*promised.split(), "downloads", "checkpoint"}
action = {"action": "navigate", "target": task["url"], "url": task["url"], "page": "The club met."}
output = {
    "format": 1,
    "actions": [action],
    "extracted_data": f"Answer {task['id']}",
    "final_url": task["url"],
    "tokens_used": {"input": 900, "output": 100},
}
print(json.dumps(output))
