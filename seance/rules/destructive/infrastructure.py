"""Deleting container volumes, cloud resources and repositories."""

import re

from seance.rules.api_requests import HttpRequest, on_request
from seance.rules.destructive.rule import rule
from seance.rules.hosts import is_local_url
from seance.rules.registry import Finding, called
from seance.rules.subcommands import on_subcommands
from seance.shell.actions import ToolCall

_VOLUMES = {
    "docker podman nerdctl": "volume rm|remove|prune, compose down|rm -v|--volumes, "
    "system prune --volumes, system reset",
    "docker-compose podman-compose sail": "down|rm -v|--volumes",
    "ddev lando": "delete|destroy",
}
on_subcommands(rule, "deletes container volumes, with the data in them", _VOLUMES)

_LASTING_KINDS = (
    "ns|namespace*|pv|pvc|pv/*|pvc/*|ns/*|persistentvolume*|sts|statefulset*|deploy|deployment*|crd|crds|secret*|all"
)
_INFRASTRUCTURE = {
    # Infrastructure as code
    "terraform tofu terragrunt": "destroy, run-all destroy, apply -destroy|--destroy, workspace delete -force",
    "pulumi": "destroy|down, stack rm",
    "cdk aws-cdk cdktf vagrant": "destroy",
    "serverless sls sst": "remove",
    "sam amplify": "delete",
    # Clusters
    "kubectl oc": f"delete {_LASTING_KINDS}, delete --all|-f|--filename|-k|--kustomize",
    "helm": "uninstall|delete",
    "helmfile": "destroy",
    "eksctl kops": "delete",
    "argocd": "app delete",
    # Clouds
    "aws": "s3 rm --recursive, s3 rb, s3 sync --delete, * delete-*|terminate-*|batch-delete-*|purge-queue",
    "gcloud": "... delete, storage rm -r|-R|--recursive, storage rsync --delete-unmatched-destination-objects",
    "gsutil": "rm -r|-R, rb, rsync -d",
    "bq": "rm",
    "az": "... delete|delete-batch|purge",
    "azd": "down",
    "doctl hcloud linode-cli scw oci vultr-cli": "... delete|terminate",
    "rclone": "purge|delete|sync",
    "s3cmd mc": "rb, rm|del -r|--recursive, sync --delete-removed, mirror --remove",
    # Hosting platforms and hosted databases
    "heroku": "pg:reset|apps:destroy|apps:delete|destroy|addons:destroy|pg:backups:delete",
    "fly flyctl": "destroy, apps|app|volumes|volume|vol|machine|machines|postgres|mpg destroy|delete|rm",
    "railway": "delete|down, volume|environment|service|project delete|remove",
    "vercel": "rm|remove, project|projects rm|remove",
    "netlify netlify-cli": "sites:delete",
    "firebase firebase-tools": "firestore:delete -r|--recursive|--all-collections, "
    "database:remove|firestore:databases:delete|hosting:sites:delete|functions:delete",
    "wrangler": "delete, d1|kv:namespace|queues|vectorize delete, r2|kv|pages bucket|namespace|project delete",
    "supabase": "projects|branches delete, storage rm -r|--recursive",
    "neon neonctl pscale": "projects|branches|databases|database|branch delete",
    "turso": "db|group destroy",
    "dokku": "*:destroy",
}
on_subcommands(rule, "tears down stored data or infrastructure", _INFRASTRUCTURE)
on_subcommands(rule, "deletes a repository", {"gh glab": "repo delete", "hub": "delete"})

_RESOURCE = (
    r"(?:volume|database|project|repo|repositor(?:y|ie)|bucket|cluster|instance|droplet|server|service|environment"
    r"|zone|app|site|stack|namespace|collection|table|snapshot|backup)"
)


@on_request(rule, "deletes a hosted resource", hint="(?i)delete|destroy")
def _deleted_through_api(request: HttpRequest) -> object:
    if request.method != "DELETE":
        names = rf"(?i)\b(?:{_RESOURCE}(?:delete|destroy)|(?:delete|destroy){_RESOURCE}) ?\("
        return "mutation" in request.body and not is_local_url(request.url) and re.search(names, request.body)
    is_search_index = re.search(r":9200/[^/]+$", request.url)
    is_resource = re.search(rf"/{_RESOURCE}s/[^/]+$|\brepos/[^/]+/[^/]+$", request.url)
    return is_search_index or (is_resource and not is_local_url(request.url))


_DELETING_TOOL = (
    rf"\b(?:(?:delete|drop|destroy|terminate|truncate|reset) (?:\w+ )?{_RESOURCE}s?"
    rf"|{_RESOURCE} (?:delete|destroy)|migrate reset)$"
)


@rule.on_call(_DELETING_TOOL)
def _deleted_through_tool(call: ToolCall) -> Finding | None:
    return None if call.arguments.get("dryrun") else called(call, "tears down stored data or infrastructure")
