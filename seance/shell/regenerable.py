"""The names of files and folders that a build, an install or a test run makes again."""

import re

REGENERABLE = re.compile(
    r"node_modules|bower_components|dist|dist-\w+|build|_build|cmake-build-.*|target|out|obj|\.?venv[\w.-]*|\.?te?mp(?:[-_.].*)?"
    r"|__pycache__|\.?cache|\.[\w-]+[_-]cache|\.eslintcache|\.?coverage(?:\..*)?|htmlcov|\.nyc_output|DerivedData|Pods|_site"
    r"|\.(?:tox|nox|next|nuxt|output|svelte-kit|turbo|vite|angular|expo|gradle|dart_tool|terraform|hypothesis|eggs|build)"
    r"|\.(?:docusaurus|astro|wrangler|vscode-test|ipynb_checkpoints|DS_Store)|test-results|playwright-report|storybook-static"
    r"|.+[-.]lock\.(?:json|yaml|hcl)|.+\.lockb?|go\.sum|next-env\.d\.ts|\.playwright-mcp"
    r"|.*\.(?:egg-info|py[co]|py\[\w+\]|o|class|log|tmp|orig|rej|swp|tsbuildinfo)"
)


def is_in_regenerable(relative_path: str) -> bool:
    return any(map(REGENERABLE.fullmatch, relative_path.split("/")))
