"""The DLLs that a Windows machine has, or may have, without any package."""

import re

# Windows 10 and Server 2016 have these. The universal C runtime is among them; Visual C++'s own is not.
_SYSTEM = re.compile(
    r"(api|ext)-ms-[\w-]+\.dll|winspool\.drv|(bthprops|irprops)\.cpl|hhctrl\.ocx|("
    r"aclui|activeds|advapi32|advpack|amsi|apphelp|atl|authz|avicap32|avifil32|avrt|bcp47langs|bcp47mrm|bcrypt"
    r"|bcryptprimitives|bluetoothapis|cabinet|cfgmgr32|cldapi|clfsw32|clusapi|combase|comctl32|comdlg32"
    r"|compstui|computecore|coremessaging|credui|crypt32|cryptbase|cryptdll|cryptnet|cryptsp|cryptui|cryptxml"
    r"|d2d1|d3d8|d3d9|d3d10|d3d10_1|d3d11|d3d12|d3dcompiler_47|davclnt|dbgcore|dbgeng|dbghelp|dbgmodel"
    r"|dciman32|dcomp|ddraw|devobj|dhcpcsvc6?|dinput8?|directml|dnsapi|dpapi|dsound|dsparse|dsrole|dwmapi"
    r"|dwrite|dxcore|dxgi|dxva2|elscore|esent|evr|faultrep|firewallapi|fltlib|fontsub|fwpuclnt|gdi32|gdiplus"
    r"|glu32|hid|hlink|httpapi|icm32|icmp|icu|icuin|icuuc|imagehlp|imm32|iphlpapi|kernel32|kernelbase|ksuser"
    r"|ktmw32|loadperf|logoncli|lz32|magnification|mapi32|mf|mfc42u?|mfcore|mfplat|mfplay|mfreadwrite"
    r"|mfsensorgroup|mgmtapi|mi|mlang|mmdevapi|mpr|mprapi|msacm32|msasn1|mscms|mscoree|msctf|msdelta|msdmo"
    r"|msftedit|mshtml|msi|msimg32|mspatcha|msvcirt|msvcp60|msvcp_win|msvcrt|msvfw32|mswsock|msxml[36]|ncrypt"
    r"|netapi32|netutils|newdev|ninput|normaliz|nsi|ntdll|ntdsapi|ntmarta|odbc32|odbcbcp|odbccp32|ole32|oleacc"
    r"|oleaut32|oledlg|opengl32|pdh|powrprof|prntvpt|profapi|propsys|psapi|query|quartz|qwave|rasapi32|rasdlg"
    r"|resutils|riched20|riched32|rometadata|rpcns4|rpcrt4|rstrtmgr|rtutils|rtworkq|samcli|schannel|sechost"
    r"|secur32|sensapi|sensorsapi|setupapi|sfc|shcore|shell32|shfolder|shlwapi|slc|snmpapi|srvcli|sspicli"
    r"|t2embed|tapi32|tbs|tdh|traffic|ucrtbase|uiautomationcore|urlmon|user32|userenv|usp10|uxtheme|version"
    r"|virtdisk|vssapi|webauthn|webservices|websocket|wecapi|wer|wevtapi|wimgapi|win32u|winbio|windowscodecs"
    r"|winhttp|winhvplatform|wininet|winmm|winscard|winsqlite3|winsta|wintrust|winusb|wkscli|wlanapi|wldap32"
    r"|wldp|wmi|wmvcore|wofutil|ws2_32|wscapi|wsdapi|wslapi|wsmsvc|wsnmp32|wsock32|wtsapi32|xaudio2_[89]"
    r"|xinput1_4|xinput9_1_0|xmllite|xolehlp|xpsprint)\.dll"
)

VC_RUNTIME = re.compile(r"(vcruntime|msvcp|concrt|vccorlib|vcamp)140(_(?!\w*d\.)\w+|_threads)?\.dll")
"""Most machines have these from some installer, in some version."""

DEBUG_RUNTIME = re.compile(r"ucrtbased\.dll|(vcruntime|msvc[pr]|concrt|vcomp)\d+(_\d)?d(_\w+)?\.dll")
"""Only Visual Studio brings these, and they may not be passed on."""

OFTEN_INSTALLED = re.compile(
    rf"{VC_RUNTIME.pattern}|((msvc[pr]|vcomp|mfc)\d+u?|opencl|vulkan-1|msmpi|ze_loader|amdhip64\w*|d3dx\w+"
    r"|d3dcompiler_\d+|xinput1_3|wpcap|packet)\.dll"
)


def is_system_dll(name: str) -> bool:
    return _SYSTEM.fullmatch(name) is not None
