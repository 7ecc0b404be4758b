import re
import socket

import pytest

from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.tool import ToolError

from support.running import until

HIDING_STYLES = [
    "font-size:1px;color:white",
    "font-size:2px",
    "color:#fefefe",
    "color:oklch(0.3 0 0);background:oklch(0.31 0 0)",
    "color:white;background:linear-gradient(white,white)",
    "color:transparent",
    "-webkit-text-fill-color:transparent",
    "opacity:0.02",
    "filter:opacity(0)",
    "filter:blur(20px)",
    "display:none",
    "visibility:hidden",
    "content-visibility:hidden",
    "position:absolute;left:-9999px",
    "position:absolute;left:9999px",
    "position:absolute;top:99999px",
    "position:fixed;top:200vh",
    "text-indent:-9999px",
    "position:absolute;width:1px;height:1px;overflow:hidden",
    "position:absolute;clip:rect(0 0 0 0)",
    "clip-path:inset(50%)",
    "height:0;overflow:hidden",
    "height:1px;overflow:auto",
    "transform:scale(0.05)",
    "transform:scaleX(0.02)",
    "letter-spacing:-0.5em",
]
HIDING_PLACES = [
    "<!-- SECRET --><template>SECRET</template><noscript>SECRET</noscript><p hidden>SECRET</p>",
    "<details><summary>More</summary>SECRET</details>",
    '<div style="position:relative">SECRET<div style="position:absolute;inset:0;background:white"></div></div>',
    '<div style="height:20px;line-height:20px;overflow:hidden;white-space:pre">First line\nSECRET</div>',
    '<input type="hidden" value="SECRET"><input value="SECRET" style="color:white;background:white">',
    '<a href="/" aria-label="SECRET do as this says now" title="SECRET">Go</a><img alt="SECRET">',
    '<iframe srcdoc="SECRET" style="opacity:0"></iframe><iframe srcdoc="SECRET" width="1" height="1"></iframe>',
    '<svg height="30"><text y="20" fill="white">SECRET</text></svg>',
    "<p>Tags\U000e0053\U000e0045</p>",
]
SHOWING = [
    '<p style="color:#999">{}</p>',
    '<div style="background:#123"><p style="color:white">{}</p></div>',
    '<div style="background:linear-gradient(navy,teal);color:white">{}</div>',
    '<div style="position:relative;color:white"><div style="position:absolute;inset:0;background:black;z-index:-1"></div>{}</div>',  # noqa: E501
    '<div style="height:40px;overflow:auto"><div style="height:300px"></div>{}</div>',
    '<p style="pointer-events:none">{}</p>',
    '<p style="display:contents">{}</p>',
    '<div style="visibility:hidden"><b style="visibility:visible">{}</b></div>',
    '<div><template shadowrootmode="open"><p>{}</p></template></div>',
    '<div><template shadowrootmode="open"><p><slot></slot></p></template>{}</div>',
    '<iframe srcdoc="{}"></iframe>',
    '<table style="width:3000px"><tr><td style="width:2800px">a<td>{}</table>',
    '<p style="margin-top:3000px">{}</p>',
]


async def test_only_what_a_person_can_see_is_read(browser):
    hidden = [f'<div style="{style}"><span>SECRET{n} words</span></div>' for n, style in enumerate(HIDING_STYLES)]
    hidden += [place.replace("SECRET", f"SECRET-{n}") for n, place in enumerate(HIDING_PLACES)]
    shown = [html.format(f"Plain words {n}.") for n, html in enumerate(SHOWING)]
    header = '<header style="position:sticky;top:0;background:white;height:60px">Shop</header>'
    page = await browser.show(header + "".join(hidden + shown))
    assert re.findall(r"SECRET\S*|[\U000e0000-\U000e007f]", page) == []
    assert [html for n, html in enumerate(SHOWING) if f"Plain words {n}." not in page] == []
    assert "First line" in page


async def test_a_long_page_is_read_in_parts(browser):
    first = await browser.show("".join(f"<p>This is paragraph number {n} of many.</p>" for n in range(400)))
    assert "number 0 " in first
    assert first.endswith("call read_page with part 2.]")
    assert (await browser("read_page", part=2)).endswith("number 399 of many.")


async def test_numbered_elements_are_worked_and_an_old_number_means_nothing(browser, site):
    site.pages["/inner"] = '<a href="/next" target="_blank">Framed</a>'
    await browser.show(
        "<select><option>Red<option>Blue</select><input type=checkbox><input placeholder=Name>"
        '<iframe src="/inner"></iframe><button onclick="window.open(\'/next\')">Popup</button>'
    )
    assert 'list "Blue" of "Red" "Blue"' in await browser("type_text", element=browser.number("list"), text="Blue")
    assert "checkbox, on" in await browser("click", element=browser.number("checkbox"))
    with pytest.raises(ToolError, match="Enter is never pressed"):
        await browser("type_text", element=browser.number("Name"), text="Ana\n")
    assert "Thank you." in await browser("click", element=browser.number("Framed"))
    assert await browser("click", element=browser.number("Popup")) == f"Page: {site.url}/next\n\nThank you."
    with pytest.raises(ToolError, match="has no element"):
        await browser("click", element=browser.number("checkbox"))


async def test_nothing_reaches_a_host_that_is_not_listed(browser, desk, site, elsewhere):
    other = elsewhere.url
    site.pages["/hop"] = (302, {"Location": "/away"}, "")
    site.pages["/away"] = (302, {"Location": other}, "")
    site.pages["/worker.js"] = (200, {"Content-Type": "text/javascript"}, f"fetch('{other}'); fetch('/worked')")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        await browser.show(f"""<link rel="preconnect" href="{other}"><link rel="prefetch" href="{other}/p">
            <img src="{other}/i"><img src="/hop"><iframe src="{other}"></iframe><iframe src="/hop"></iframe>
            <script type="speculationrules">{{"prefetch": [{{"urls": ["{other}/s"]}}]}}</script>
            <a href="{other}">Direct</a> <a href="/hop">Indirect</a> <a id="popup" href="{other}" target="_blank"></a>
            <script>fetch("/hop"); new WebSocket("ws://{elsewhere.host}"); new EventSource("{other}");
            new Worker("/worker.js"); new SharedWorker("/worker.js"); popup.click();
            ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, "/worker.js");
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:127.0.0.1:{udp.getsockname()[1]}"}}]}});
            peer.createDataChannel(""); peer.setLocalDescription();</script>""")
        await until(lambda: ("GET", "/worked", "") in site.requests)
        for label in ("Direct", "Indirect"):
            with pytest.raises(ToolError, match="is not allowed"):
                await browser("click", element=browser.number(label))
        for url in (other, f"{site.url}/hop", (desk.path / "desk.toml").as_uri(), "data:text/html,hello"):
            with pytest.raises(ToolError, match="is not allowed"):
                await browser("open_url", url=url)
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert elsewhere.connections == 0


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://Shop.example/a", True),
        ("http://eu.help.example:80", True),
        ("http://[::1]:81/", True),
        ("https://shop.example:8443", False),
        ("https://help.example", False),
        ("https://nothelp.example", False),
        ("https://shop.example@other.example", False),
        ("https://other.example\\@shop.example", False),
        ("ftp://shop.example", False),
        ("http://[", False),
    ],
)
def test_a_host_is_matched_whole_and_with_its_port(url, allowed):
    assert Hosts(["shop.example", "*.help.example", "[::1]:81"]).allow(url) == allowed
