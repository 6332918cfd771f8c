"""Delivers one message: as JSON to a webhook, or to any service that Apprise knows."""

import json
from contextlib import suppress

import httpx

TIMEOUT_SECONDS = 5
APPRISE_SECONDS = 30
# These robots refuse any JSON but their own, so the address that their apps give goes to Apprise.
ROBOTS = {
    "https://oapi.dingtalk.com/robot/send?access_token=": "dingtalk://",
    "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=": "wecombot://",
    "https://open.feishu.cn/open-apis/bot/v2/hook/": "feishu://",
    "https://open.larksuite.com/open-apis/bot/v2/hook/": "lark://",
}


def deliver(url: str, message: dict[str, str]) -> str | None:
    """Returns what went wrong, in words that never hold the address."""
    for native, scheme in ROBOTS.items():
        if url.startswith(native):
            url = scheme + url.removeprefix(native)
    text = _without_mentions(message["text"])
    try:
        if url.startswith(("http://", "https://")):
            return _post(url, message | {"text": text})
        return _notify(url, text)
    except Exception as error:
        return type(error).__name__


def _without_mentions(text: str) -> str:
    """Chats read `<!channel>`, `<at ...>` and `@all` in any text, so those get look-alike signs."""
    return text.replace("<", "＜").replace("@", "＠")


def _post(url: str, message: dict[str, str]) -> str | None:
    # Streamed, so that an endless answer is not waited for.
    with httpx.stream("POST", url, json=message, timeout=TIMEOUT_SECONDS) as answer:
        if not answer.is_success:
            return f"it answered {answer.status_code}"
        with suppress(ValueError, AttributeError, httpx.TimeoutException):
            body = json.loads(next(answer.iter_bytes(), b""))
            # Chinese chats, and the relays in front of them, put their errors in an HTTP 200.
            for code in (body.get("errcode"), body.get("code")):
                if isinstance(code, int) and code != 0 and not httpx.codes.is_success(code):
                    return f"it answered with the error code {code}"
    return None


def _notify(url: str, text: str) -> str | None:
    from apprise import Apprise, AppriseAsset, NotifyFormat  # here, because it takes a second

    # With no images, a message makes nobody fetch anything from Apprise's site.
    asset = AppriseAsset(app_id="meterdx", app_desc="meterdx", image_url_mask="", image_url_logo="")
    services = Apprise(asset=asset)
    if not services.add(url):
        return "Apprise cannot read operation.webhook"
    sent = services.notify(text, "meterdx", body_format=NotifyFormat.TEXT, timeout=APPRISE_SECONDS)
    return None if sent else "the service refused it, or did not answer"
