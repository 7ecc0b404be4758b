"""Adds agents to the test desk, and plays them."""

from support.model import Line


def add_agent(desk, name, *settings):
    desk.write(f"agents/{name}.md", "\n".join(["---", f"description: About {name}.", *settings, "---", ""]))


def give(desk, agent, *, consults="", tool=""):
    """Let one of the test desk's own agents consult others, or list one more tool."""
    listed = f"tools: [{tool}, " if tool else "tools: ["
    desk.edit(f"agents/{agent}.md", "tools: [", f"consults: [{consults}]\n{listed}")


def votes(choice, confidence, text=None, **more):
    return Line(text, (("vote", {"choice": choice, "confidence": confidence, **more}),))


def play(model, **scripts):
    """Give each agent a script of its own. An agent repeats its last line."""

    def next_line(request):
        lines = scripts[request.agent]
        return lines.pop(0) if len(lines) > 1 else lines[0]

    model.then = next_line
