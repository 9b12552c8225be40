#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the YNL specification with the loaded module.

Uses the YNL library of the Linux source that $KSFT is in. Run it in an empty
network namespace.
"""

import errno
import ipaddress
import os
import socket
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LINUX_SOURCE = Path(os.environ["KSFT"]).parents[2]
sys.path.append(str(LINUX_SOURCE / "tools/net/ynl"))

from lib import NlError, YnlFamily  # noqa: E402

SPEC_PATH = ROOT / "docs/netlink/ringlb.yaml"
NLCTRL_SPEC_PATH = LINUX_SOURCE / "Documentation/netlink/specs/nlctrl.yaml"
POLICY_TYPES = {"nest": "nested", "string": "nul-string"}
NL_POLICY_TYPE_ATTR_MASK = 12

# schema="" skips validation, which scripts/check-netlink-spec does.
family = YnlFamily(SPEC_PATH, schema="")
nlctrl = YnlFamily(NLCTRL_SPEC_PATH, schema="")
# nlctrl.yaml of Linux 6.12 has the numbers of "mask" and "pad" swapped.
policy_attributes = nlctrl.attr_sets["policy-attrs"]
policy_attributes.attrs_by_val[NL_POLICY_TYPE_ATTR_MASK] = policy_attributes["mask"]


def resolve_limit(limit):
    """Return the value of an integer, "CONSTANT" or "CONSTANT - 1"."""
    if isinstance(limit, int):
        return limit
    name, _, subtrahend = limit.partition(" - ")
    return family.consts[name]["value"] - int(subtrahend or 0)


def make_attribute_policy(attribute):
    """Return the policy that the kernel should report for attribute."""
    checks = attribute.get("checks", {})
    limits = {key: resolve_limit(limit) for key, limit in checks.items()}
    enum = family.consts.get(attribute.get("enum"))
    policy = {"type": POLICY_TYPES.get(attribute.type, attribute.type)}

    if attribute.type == "nest":
        nested_set = family.attr_sets[attribute["nested-attributes"]]
        policy["nested"] = make_policy(nested_set, nested_set)
    elif enum and enum.type == "flags":
        policy["mask"] = enum.get_mask()
    elif attribute.type in ("u8", "u16", "u32", "u64"):
        type_max = 2 ** int(attribute.type[1:]) - 1
        default_max = max(enum.entries_by_val) if enum else type_max
        policy["min-value-u"] = limits.get("min", 0)
        policy["max-value-u"] = limits.get("max", default_max)
    elif "exact-len" in limits:
        policy["min-length"] = policy["max-length"] = limits["exact-len"]
    # The kernel does not report the NLA_POLICY_MAX() of a binary attribute.
    elif "max-len" in limits and attribute.type != "binary":
        policy["max-length"] = limits["max-len"]
    return policy


def make_policy(attribute_set, names):
    """Return the expected policies of the named attributes, by number."""
    # The kernel omits NLA_BE16 attributes from policy dumps.
    return {
        attribute_set[name].value: make_attribute_policy(attribute_set[name])
        for name in names
        if attribute_set[name].byte_order != "big-endian"
    }


def read_module_policies():
    """Return the module's policy for each command number and mode."""
    messages = nlctrl.dump("getpolicy", {"family-name": family.name})
    entries = [message["policy"] for message in messages if "policy" in message]
    policies = {}
    for entry in entries:
        policy = policies.setdefault(entry.pop("policy-id"), {})
        policy[entry.pop("attr-id")] = entry
    for entry in entries:
        if "policy-idx" in entry:
            entry["nested"] = policies[entry.pop("policy-idx")]
            del entry["policy-maxtype"]

    commands = [message["op-policy"] for message in messages if "op-policy" in message]
    return {
        (command["op-id"], mode): policies.get(command[mode], {})
        for command in commands
        for mode in ("do", "dump")
        if mode in command
    }


def list_array_items(indexed_array):
    """Return the items of an indexed-array attribute, without their indexes."""
    return [item for entry in indexed_array for item in entry.values()]


def pack_address(text):
    return ipaddress.ip_address(text).packed


class SpecificationTest(unittest.TestCase):
    maxDiff = None

    def assert_message(self, message, definition, expected_values):
        """Check message's attribute names, and the values in expected_values."""
        self.assertLessEqual(set(message), set(definition["attributes"]))
        actual_values = {name: message.get(name) for name in expected_values}
        self.assertEqual(actual_values, expected_values)

    def test_commands_and_groups_match(self):
        actual = nlctrl.do("getfamily", {"family-name": family.name})
        groups = list_array_items(actual["mcast-groups"])
        commands = list_array_items(actual["ops"])
        self.assertEqual(actual["version"], family["version"])
        self.assertEqual({group["name"] for group in groups}, set(family.mcast_groups))
        self.assertEqual(
            {op["id"]: op["flags"] - {"cmd-cap-haspol"} for op in commands},
            {
                op.req_value: {*op["flags"], *(f"cmd-cap-{m}" for m in op.modes)}
                for op in family.ops.values()
            },
        )

    def test_request_policies_match(self):
        actual_policies = read_module_policies()
        for op in family.ops.values():
            for mode in op.modes:
                with self.subTest(operation=op.name, mode=mode):
                    names = op[mode]["request"].get("attributes", [])
                    self.assertEqual(
                        actual_policies[op.req_value, mode],
                        make_policy(op.attr_set, names),
                    )

    def test_check_max_length_matches(self):
        attribute = family.attr_sets["ringlb"]["check"]
        max_length = resolve_limit(attribute["checks"]["max-len"])
        # ENOENT means that the request passed the policy.
        for length, expected_error in (
            (max_length, errno.ENOENT),
            (max_length + 1, errno.ERANGE),
        ):
            with self.assertRaises(NlError) as context:
                family.do("service-set", {"name": "absent", "check": bytes(length)})
            self.assertEqual(context.exception.error, expected_error)

    def test_replies_and_notifications_decode(self):
        """YNL raises an exception for an unknown attribute or a wrong size."""
        service = {"name": "web", "protocol": socket.IPPROTO_TCP, "port": 80}
        backend = {"name": "web", "backend-port": 8080}
        client = {"name": "web", "client-port": 1024}
        flow = service | backend | client | {"mode": "nat", "flow-state": "proven"}
        vip_address = {"vip": pack_address("192.0.2.1")}
        backend_address = {"backend": pack_address("192.0.2.2")}
        client_address = {"client": pack_address("192.0.2.3")}
        sources = ["192.0.2.4", "192.0.2.5"]
        source_addresses = {"sources": {"source": [*map(pack_address, sources)]}}

        # YNL of Linux 6.12 fails on a notification that precedes an ACK.
        listener = YnlFamily(SPEC_PATH, schema="")
        listener.ntf_subscribe("config")
        family.do("service-new", service | vip_address | source_addresses)
        family.do("backend-new", backend | backend_address)
        family.do("flow-new", flow | vip_address | backend_address | client_address)

        for name, mode, request, expected_values in (
            ("get", "do", {}, {"nr-services": 1, "flows-proven": 1}),
            ("service-get", "dump", {}, service | {"sources": {"source": sources}}),
            ("flow-get", "dump", {}, flow | {"client": "192.0.2.3"}),
            ("lookup", "do", client | client_address, {"flow-state": "proven"}),
            ("flow-flush", "do", {}, {"count": 1}),
        ):
            with self.subTest(operation=name):
                if mode == "dump":
                    [reply] = family.dump(name, request)
                else:
                    reply = family.do(name, request)
                definition = family.ops[name][mode]["reply"]
                self.assert_message(reply, definition, expected_values)

        # YNL queues the backend message of the service-get dump as a notification.
        listener.check_ntf()
        notifications = listener.async_msg_queue + family.async_msg_queue
        expected_notifications = [
            ("service-new-ntf", service),
            ("commit-ntf", {}),
            ("backend-new-ntf", backend),
            ("commit-ntf", {}),
            ("backend-new-ntf", backend | {"flows": 1}),
        ]
        for actual, (name, expected_values) in zip(
            notifications, expected_notifications, strict=True
        ):
            self.assertEqual(actual["name"], name)
            definition = family.ntfs[name]["event"]
            self.assert_message(actual["msg"], definition, expected_values)


if __name__ == "__main__":
    unittest.main(verbosity=2)
