"""Running, judging and reporting the WebBench browser-agent tasks."""
