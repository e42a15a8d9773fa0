"""An ACM run, as the runtime records it: an invoice is fetched, matched, and then paid or held."""

from typing import Any

from builder.digests import HASHES
from builder.files import Json, compact, present
from builder.world import World, iso

RUN_FAULTS = ("policy_denied", "task_error", "verification_failed")
SUPPLIERS = ("Nordlys Papir", "Café Océane", "Müller Werkzeug", "青葉印刷")


class ReplayRun:
    def __init__(self, world: World, hash: str, fault: str | None, false_guard: str = "") -> None:
        self.world, self.hash, self.fault, self.false_guard = world, HASHES[hash], fault, false_guard
        number = world.random.randint(1000, 9999)
        self.id, self.goal_id = f"run-{world.now}", f"PAY-{number}"
        self.invoice, self.limit = f"INV-{world.token(6, '0123456789')}", world.pick(2000, 2500, 4000)
        self.amount = (
            self.limit + world.random.randint(100, 900) * (1 if fault == "policy_denied" else -1) + 0.5
        )
        self.model: Json = {"provider": "stub", "model": "scripted", "seed": world.random.randint(1, 9999)}
        self.goal, self.context = self._goal(), self._context()
        hashed = {key: self.context[key] for key in ("sources", "facts", "assumptions", "augmentations")}
        self.context_ref = self.hash(compact(hashed))
        self.context = {"id": f"sha256-{self.context_ref}"} | self.context
        self.plans = self._plans(world.token(2, "abcdefghjkmnpqrstuvwxyz"))
        self.plan = self.plans[0]
        self.ledger: list[Json] = []
        self.outputs: Json = {}
        self.policy: list[Json] = []
        self.verifications: list[Json] = []
        self.llm_calls: list[Json] = []
        self.started = iso(world.now)
        self.traced = {task["id"]: {"taskId": task["id"], "status": "skipped"} for task in self.plan["tasks"]}
        self.succeeded = self._execute()
        self.ended = world.stamp()

    def _goal(self) -> Json:
        return {
            "id": self.goal_id,
            "intent": f"Pay invoice {self.invoice} if it matches its order; otherwise hold it.",
            "actors": ["accounts_payable"],
            "constraints": {"amount_max": self.limit},
            "acceptance": {"must_include": ["payment_id"]},
            "policy_context": {"policy_sheet": "payment-rules@2"},
            "context_required": True,
            "metadata": {"priority": "P2"},
        }

    def _context(self) -> Json:
        facts = {"invoice": self.invoice, "supplier": self.world.pick(*SUPPLIERS), "amount": self.amount}
        source = {
            "uri": f"erp://invoices/{self.invoice}",
            "digest": f"sha256-{self._digest(facts)}",
            "type": "record",
        }
        return {
            "version": "1",
            "sources": [source],
            "facts": facts,
            "assumptions": ["Amounts are in €, before tax"],
            "augmentations": [{"type": "summary", "artifact": "ctx://summaries/supplier.txt"}],
            "provenance": {"retrieval_snapshot": f"erp-{self.world.hex(6)}"},
        }

    def _plans(self, tag: str) -> list[Json]:
        def task(name: str, capability: str, *checks: str) -> Json:
            return present(
                id=f"{name}-{tag}",
                title=capability.replace("_", " ").capitalize(),
                capability=capability,
                capabilityRef=capability,
                input={"invoice": self.invoice},
                verification=list(checks) or None,
            )

        fetch = task("fetch", "fetch_invoice", "output.lines > 0")
        match = task("match", "match_order", "output.matched > 0", "output.variance <= 2")
        pay = task("pay", "pay_invoice", "output.payment_id.length > 0") | {"retry": {"attempts": 2}}
        hold = task("hold", "hold_invoice")
        unmatched = f"outputs['{match['id']}'].unmatched"
        to_pay = self.false_guard.format(match=match["id"]) or f"{unmatched} === 0"
        edges = [
            {"from": fetch["id"], "to": match["id"]},
            {"from": match["id"], "to": pay["id"], "guard": to_pay},
            {"from": match["id"], "to": hold["id"], "guard": f"{unmatched} > 0"},
        ]
        shared = {"contextRef": self.context_ref, "capabilityMapVersion": "v1"}
        first = {"tasks": [fetch, match, pay, hold], "edges": edges, "rationale": "Match before paying"}
        second = {
            "tasks": [task("refer", "refer_to_buyer")],
            "edges": [],
            "rationale": "Leave it to the buyer",
        }
        return [{"id": f"plan-{tag}-a"} | shared | first, {"id": f"plan-{tag}-b"} | shared | second]

    def _execute(self) -> bool:
        world, plan = self.world, self.plan
        fetch, match, pay, _ = plan["tasks"]
        self._infer(f"planner-{world.now}", None, "Match the invoice first, then pay or hold it.")
        self._append(
            "PLAN_SELECTED", planId=plan["id"], contextRef=self.context_ref, capabilityMapVersion="v1"
        )
        lines = world.random.randint(2, 9)
        variance = world.random.randint(3, 9) + 0.25 if self.fault == "verification_failed" else 0.5
        self._task(fetch, {"lines": lines, "amount": self.amount})
        if self.fault == "verification_failed":
            world.ids |= {"expression": match["verification"][1], "actual": variance}
        if not self._task(
            match, {"matched": lines, "unmatched": 0, "variance": variance}, "verification_failed"
        ):
            return False
        for edge, result in zip(plan["edges"][1:], (not self.false_guard, False), strict=True):
            self._append(
                "GUARD_EVAL", edge=f"{edge['from']}->{edge['to']}", guard=edge["guard"], result=result
            )
        payment = {"payment_id": f"pm_{world.token(10)}"}
        if not self.false_guard and not self._task(pay, payment, "policy_denied", "task_error"):
            return False
        summary = f"Invoice {self.invoice} matched its order{'' if self.false_guard else ' and was paid'}."
        self._infer(plan["id"], "goal-summary", summary)
        tasks = [{"id": task["id"], "title": task["title"]} for task in plan["tasks"]]
        self._append("GOAL_SUMMARY", goalId=self.goal_id, planId=plan["id"], summary=summary, tasks=tasks)
        return True

    def _task(self, task: Json, output: Json, *possible_faults: str) -> bool:
        world, task_id = self.world, task["id"]
        fault = self.fault if self.fault in possible_faults else None
        named = {"taskId": task_id, "capability": task["capability"]}
        self.traced[task_id]["startedAt"] = iso(world.now)
        self._infer(self.plan["id"], task_id, "The context is enough for this step.")
        if fault == "policy_denied":
            reason = (
                f"{self.amount} € is {world.pick('above', 'over', 'past')} the {self.limit} € approval limit"
            )
            self._decide("pre", named, reason)
            return self._failed(task_id, reason, f"Policy denied task {task_id}: {reason}")
        self._decide("pre", named)
        self._append("TASK_START", **named, input=task["input"])
        if fault == "task_error":
            message = world.pick(
                "the bank answered 503", "the payment queue is closed", "the bank did not answer"
            )
            for _ in range(task["retry"]["attempts"]):
                self._tool(task, "error", error={"code": "ERROR", "message": message})
            self._append("ERROR", **named, message=message)
            return self._failed(task_id, message, message)
        self._tool(task, "complete", output=output)
        self._decide("post", named | {"output": output})
        checks, passed = task["verification"], fault is None
        self._append("VERIFICATION", taskId=task_id, expressions=checks, result=passed)
        results = [True] * (len(checks) - 1) + [passed]
        self.verifications.append(
            {
                "taskId": task_id,
                "ts": iso(world.now),
                "expressions": checks,
                "results": results,
                "passed": passed,
            }
        )
        if not passed:
            message = f"Verification failed for task {task_id}"
            self._append("ERROR", **named, message=message)
            return self._failed(task_id, message, message)
        self._append("TASK_END", taskId=task_id, output=output)
        self.outputs[task_id] = output
        self.traced[task_id] |= {"status": "completed", "completedAt": iso(world.now)}
        return True

    def _failed(self, task_id: str, reason: str, error: str) -> bool:
        self.traced[task_id] |= {"status": "failed", "error": error}
        self.world.ids |= {"failed_task": task_id, "error": reason}
        return False

    def _decide(self, stage: str, subject: Json, denial: str | None = None) -> None:
        allow = denial is None
        decision = present(allow=allow, reason=denial, limits={"timeoutMs": 20_000} if allow else None)
        self._append(f"POLICY_{stage.upper()}", taskId=subject["taskId"], decision=decision)
        head = {"id": f"pol-{len(self.policy) + 1}", "ts": iso(self.world.now), "action": f"task.{stage}"}
        self.policy.append(head | {"input": subject, "decision": allow})

    def _tool(self, task: Json, stage: str, **outcome: Any) -> None:
        world, tool = self.world, f"erp.{task['capability']}"
        metadata = {"timestamp": world.now, "digest": self._digest(task["input"])}
        envelope = {
            "id": f"{task['id']}-{tool}-{world.now}-{world.hex(8)}",
            "name": tool,
            "input": task["input"],
        }
        named = {"taskId": task["id"], "capability": task["capability"], "tool": tool}
        began = world.now
        self._append("TOOL_CALL", stage="start", **named, envelope=envelope | {"metadata": metadata})
        timed = {"metadata": metadata | {"duration_ms": world.tick(20, 400) - began}}
        self._append("TOOL_CALL", stage=stage, **named, envelope=envelope | timed | outcome)

    def _infer(self, plan_id: str, task_id: str | None, reasoning: str) -> None:
        nucleus = present(goalId=self.goal_id, planId=plan_id, taskId=task_id, contextRef=self.context_ref)
        inference: Json = {
            "promptDigest": self.hash(compact(nucleus))[:16],
            "reasoning": reasoning,
            "toolCalls": [],
        }
        self._append("NUCLEUS_INFERENCE", nucleus=nucleus, llmCall=self.model, **inference)
        head = {
            "id": f"llm-{len(self.llm_calls) + 1}",
            "ts": self.world.now,
            "type": "nucleus" if task_id else "planner",
        }
        self.llm_calls.append(head | self.model | inference)

    def _append(self, type: str, /, **details: Any) -> None:
        entry = {
            "id": f"ledger-{len(self.ledger) + 1}",
            "ts": self.world.tick(1, 9),
            "type": type,
            "details": details,
        }
        self.ledger.append(entry | {"digest": self._digest(entry)})

    def _digest(self, value: Any) -> str:
        return self.hash(compact(value))[:32]
