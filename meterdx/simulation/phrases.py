"""What simulated tickets say, in English and Chinese. The wording is model-written."""

from typing import Literal

Language = Literal["en", "zh"]
# One thing that can be said: two ways in English, then two in Chinese.
Saying = tuple[str, str, str, str]

SYMPTOMS: dict[str, Saying] = {
    "smell": ("smell of burning", "burnt smell at the box", "有烧焦味", "表箱有焦糊气味"),
    "melted": ("case has melted", "cover is scorched", "表壳熔化变形", "表盖发黑"),
    "hot": ("terminals are hot", "sparks at the terminals", "端子发热", "接线处打火"),
    "outage": ("no power in the house", "supply keeps cutting out", "家中无电", "频繁断电"),
    "battery": ("battery symbol is on", "low battery warning", "电池符号闪烁", "电池欠压提示"),
    "reset": ("resets after an outage", "restarts by itself", "停电后复位", "电表自动重启"),
    "time": ("shows the wrong time", "date is days behind", "时间显示错误", "日期慢了几天"),
    "tariff": ("night rate charged by day", "wrong tariff period", "峰谷时段错乱", "费率时段不对"),
    "bill": ("bill is too high", "disputes the usage", "电费异常偏高", "对电量有异议"),
    "pulse": ("pulse light does not blink", "no pulses under load", "脉冲灯不闪", "有负荷无脉冲"),
    "stuck": ("reading does not advance", "meter has stopped", "示数不走", "电表停走"),
    "offline": ("remote reading fails", "offline for days", "远程抄表失败", "连续多日离线"),
    "signal": ("module light is off", "weak signal", "模块指示灯不亮", "信号时有时无"),
    "top-up": ("top-up did not arrive", "credit not updated", "充值未到账", "余额不更新"),
    "noise": ("buzzing noise", "rattles under load", "表内有异响", "运行时嗡嗡响"),
    "blank": ("screen is blank", "digits are missing", "屏幕黑屏", "液晶缺笔画"),
    "switch": ("will not reconnect", "trips with credit left", "无法合闸", "有余额却跳闸"),
    "lost": ("stored readings are gone", "reading jumped", "历史数据丢失", "示数突变"),
    "loose": ("wire is loose", "screws are corroded", "接线松动", "螺丝锈蚀"),
    "vague": ("meter is faulty", "not working properly", "电表故障", "运行不正常"),
    "visit": ("asks for a check", "wants the meter replaced", "要求上门检查", "申请换表"),
}
# Said of any fault.
VAGUE = ("vague", "visit", "bill")
TYPICAL = {
    "overload burn-out": ("smell", "melted", "hot", "outage"),
    "battery": ("battery", "reset", "time"),
    "pulse sampling": ("pulse", "stuck", "bill"),
    "clock": ("time", "tariff"),
    "communication": ("offline", "signal", "top-up"),
    "electromechanical": ("noise", "stuck", "blank", "outage"),
    "display": ("blank",),
    "relay": ("switch", "outage", "noise"),
    "memory": ("lost", "reset"),
    "terminal block": ("loose", "hot"),
    "firmware": ("reset", "tariff", "offline"),
}
OPENINGS: tuple[Saying, ...] = (
    ("Customer called: ", "Customer says: ", "用户来电反映", "客户报修："),
    ("On site: ", "Inspector's note: ", "现场发现", "巡检记录："),
    ("", "Reported: ", "", "工单描述："),
)
ENDINGS: tuple[Saying, ...] = (
    (
        ". Call before visiting.",
        ". Key is with a neighbour.",
        "，上门前请先联系。",
        "，钥匙在邻居处。",
    ),
    (". Second report.", ". Urgent.", "，第二次报修。", "，请尽快处理。"),
    (".", "", "。", ""),
)
AND = {"en": ", ", "zh": "，"}
STREETS: tuple[Saying, ...] = (
    ("Mill Lane", "Station Road", "人民路", "建设路"),
    ("Orchard Way", "Bridge Street", "滨河街", "文化巷"),
    ("Park Avenue", "Quarry Hill", "迎宾大道", "青年路"),
)
# Each alarm code, and the fault types that often raise it.
ALARMS = {
    "E01": ("overload burn-out", "terminal block"),
    "E02": ("relay",),
    "E04": ("battery", "clock"),
    "E06": ("memory", "firmware"),
    "E08": ("clock",),
    "E12": ("pulse sampling", "electromechanical"),
    "E21": ("communication",),
    "E22": ("communication", "firmware"),
    "E30": ("display", "electromechanical"),
    "E51": (),
}
