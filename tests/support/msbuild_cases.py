"""Expressions and conditions with their values. test_real_msbuild.py checks them against real MSBuild."""

KNOWN = {"config": "Release_CpuOnly", "dir": "a\\b\\", "version": "10.0", "yes": "on", "list": "x%3By;z"}


EXPRESSIONS = [
    ("$(CONFIG)|$(Unset)|", "Release_CpuOnly||"),
    ("$(Config.EndsWith('_CpuOnly'))", "True"),
    ("$(Config.StartsWith('release'))", "False"),
    ("$(Config.IndexOf('DLL'))", "-1"),
    ("$(Config.Substring($(Dir.Length), 3).ToUpper())", "ASE"),
    ("$(Config.Replace('_', ', '))", "Release, CpuOnly"),
    ('$(Config.Replace("_", `)`))', "Release)CpuOnly"),
    ("$(Dir.Trim('\\'))", "a\\b"),
    ("$(Version.Split('.')[0])", "10"),
    ("$(Version.Split('.'))", "10;0"),
    ("$([MSBuild]::Add(40, $([MSBuild]::Divide(5, 2))))", "42"),
    ("$([MSBuild]::VersionLessThan('9.2', $(Version)))", "True"),
    ("$([MSBuild]::ValueOrDefault('$(Unset)', 'other'))", "other"),
    ("$([System.IO.Path]::GetFileNameWithoutExtension('x/y.tar.gz'))", "y.tar"),
    ("$([System.String]::IsNullOrEmpty('$(Unset)'))", "True"),
    (
        "$([MSBuild]::GetRegistryValueFromView('HKLM\\S', 'Dir', null, RegistryView.Registry64))",
        "",
    ),
    ("$(Registry:HKEY_LOCAL_MACHINE\\S@Dir)", ""),
    ("%24(Config) costs $5 $(", "$(Config) costs $5 $("),
]

CONDITIONS = [
    ("'$(Config)' == 'release_cpuonly'", True),
    ("'$(Version)'=='10'", True),
    ("'0x10' == 16", True),
    ("'$(Yes)' == 'true'", True),
    ("'1' == 'true'", False),
    ("$(Yes) And !false", True),
    ("true Or false And false", True),
    ("(true or false) and false", False),
    ("$(Version) >= 9.5", True),
    ("'1.10.0' > '1.9.0'", True),
    ("$(Config.IndexOf('DLL')) == -1", True),
    ("'$(Config.Replace(`_`, ``))' != 'ReleaseCpuOnly'", False),
    ("exists('here') AND !Exists('$(Unset)')", True),
    ("HasTrailingSlash('$(Dir)')", True),
    ("'$(Unset)' != '' And $(Unset) > 3", False),
]
