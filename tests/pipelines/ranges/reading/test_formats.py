import json
import random

import polars as pl
import pytest

import seamline
from seamline.options import ListOptions
from seamline.pipelines.ranges.reading.from_tables import sample_of_types, table_columns
from seamline.pipelines.ranges.recognising.choice import FORMATS, Proposals
from seamline.pipelines.ranges.recognising.head import sample_lines

A, B = ("192.0.2.0", "192.0.2.255"), ("198.51.100.0", "198.51.100.255")
SAMPLES = [
    pytest.param(known, sample, id=f"{known.name}{number}")
    for known in FORMATS
    for number, sample in enumerate(known.samples)
]


def rows(table):
    return pl.DataFrame(table).rows()


def refusal(*inputs, **options):
    with pytest.raises(seamline.SeamlineError) as caught:
        seamline.union(list(inputs), **options)
    return str(caught.value)


@pytest.mark.parametrize(("known", "sample"), SAMPLES)
def test_only_its_own_format_claims_a_sample(saved, known, sample):
    proposals = Proposals(sample_lines(sample.text.encode()), ListOptions(), (), "")
    assert [shape.name for shape in proposals.claims()] == [known.name]
    listed = f"{saved(sample.text)}{sample.selector}"
    assert rows(seamline.union(listed)) == rows(seamline.union(listed, input_format=known.name)) == [A, B]
    assert rows(seamline.flatten(listed))[0] == (*A, sample.label or "list")


@pytest.mark.parametrize(("known", "sample"), SAMPLES)
def test_a_sample_is_read_as_people_save_it(saved, known, sample):
    text = "\ufeffExported list\n# note\n\n" + sample.text + "\n# end"
    assert rows(seamline.union(str(saved(text.replace("\n", "\r\n"))) + sample.selector)) == [A, B]


@pytest.mark.parametrize(("known", "sample"), SAMPLES)
def test_a_slip_in_the_first_entry_is_never_skipped(saved, known, sample):
    slipped = sample.text.replace("192.0", random.Random(sample.text).choice(["192.O", "l92.0", "1922.0"]), 1)
    assert "list.txt:" in refusal(f"{saved(slipped)}{sample.selector}")


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("192.0.2.1:8080", ("192.0.2.1", "192.0.2.1")),
        ("[2001:db8::1]:443", ("2001:db8::1", "2001:db8::1")),
        ("192.0.2.*", A),
        ("10.*.*.*", ("10.0.0.0", "10.255.255.255")),
        ("10.1.*", ("10.1.0.0", "10.1.255.255")),
        ("192.0.2.10-20", ("192.0.2.10", "192.0.2.20")),
        ("192.0.2.0/24 # lab", A),
    ],
)
@pytest.mark.parametrize("form", ["{}\n", "name,ip\nx,{}\n", '{{"ips": ["{}"]}}'])
def test_other_spellings_of_an_entry(saved, form, entry, expected):
    if "#" not in entry or "name" not in form:
        assert rows(seamline.union(saved(form.format(entry)))) == [expected]


@pytest.mark.parametrize(
    "entry",
    [
        "192.0.2.1:70000",
        "192.0.2.1:80-90",
        "192.0.2.1:80 192.0.2.9",
        "192.0.2.20-10",
        "192.0.2.*.*",
        "*",
        "n/a",
    ],
)
@pytest.mark.parametrize(
    "form", ["10.0.0.1\n{}\n", '["10.0.0.1",\n"{}"]', '{{"ip":"10.0.0.1"}}\n{{"ip":"{}"}}']
)
def test_what_a_list_refuses_json_refuses_too(saved, form, entry):
    assert "list.txt:2: " in refusal(saved(form.format(entry)))


def test_two_addresses_in_a_json_string_are_no_range(saved):
    assert "more than one entry" in refusal(saved('{"via": "10.0.0.1, 192.0.2.1"}'))


def test_a_host_name_in_json_is_no_entry(saved):
    record = {"ip": "192.0.2.0/24", "ptr": "1.2.0.192.in-addr.arpa", "mac": "00:11:22:33:44:55", "v": "1.2.3"}
    assert rows(seamline.union(saved(json.dumps(record)))) == [A]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("src_ip,dst_ip\n45.1.2.3,198.51.100.10\n", "'src_ip' and 'dst_ip' each hold"),
        ("# src,dst\n45.1.2.3,198.51.100.10\n", "'src' and 'dst' each hold"),
        ("attacker victim\n45.1.2.3 198.51.100.10\n", "each hold"),
        ("ipv4;ipv6\n45.1.2.3;2001:db8::1\n", "each hold"),
        ("sent,received\n1700000000,1700086400\n", "not named as the two ends"),
        ("192.0.2.0,24\n198.51.100.0,24\n", "or the block 192.0.2.0/24"),
        ("192.0.2.0\t24.0\t1\n", "could be one address and a number"),
        ("192.0.2.0\t24\t1\n198.51.100.0\t\t2\n", ":2: the line does not fit"),
        ("start,end\n192.0.2.1,20\n", ":2: the range's last address"),
        ("192.0.2.0-192.0.2.255,200,Paris\n", "could be a label, or an eMule level"),
        ("a;192.0.2.1;b,198.51.100.1,c\n", "can be read in two ways"),
        ("n/a,FR\n192.0.2.0/24,DE\n", ":1: not an address"),
        ("oops,FR\n192.0.2.0/24,FR\n", ":1: not an address"),
        ("deny 10.9.0.0/16\n192.0.2.0/24\n198.51.100.0/24\n", "list.txt:"),
        ("deny 192.0.2.1;\ndeny 192.0.2.2; deny 192.0.2.3;\n", ":2: the line does not fit"),
        ("192.0.2.0\t24\t64496\n198.51.100.0\t2", ":2: the line does not fit"),
    ],
)
def test_a_doubtful_reading_stops_the_run(saved, content, cause):
    assert cause in refusal(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "ip,start,end\n192.0.2.0/24,1700000000,1700086400\n",
        "who,start,end\n192.0.2.0/24,1700000000,1700086400\n",
        "ip_from,ip_to,gateway\n3221225984,3221226239,10.0.0.1\n",
        "ip,network\n,192.0.2.0/24\n",
        "# ip,prefix_length\n192.0.2.0,24\n",
    ],
)
def test_the_columns_of_ranges(saved, content):
    assert rows(seamline.union(saved(content))) == [A]


@pytest.mark.parametrize(
    ("types", "first"),
    [
        ({"start": "int", "end": "int", "country": "char(2)"}, 0),
        ({"start": "int", "end": "int", "src_ip": "varchar(45)"}, 2),
        ({"start": "datetime", "end": "datetime", "address": "varbinary(16)"}, 2),
    ],
)
def test_a_mysql_tables_times_are_no_addresses(types, first):
    assert table_columns(list(types), sample_of_types(types), ListOptions(), "").first == first


def test_a_frames_times_are_no_addresses():
    frame = pl.DataFrame({"who": ["192.0.2.0/24"], "start": [1700000000], "end": [1700086400]})
    assert rows(seamline.union(frame)) == [A]


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ("ASN,IP Prefix,Max Length,Trust Anchor\nAS64496,192.0.2.0/24,24,ripe\n", "AS64496"),
        ('{"roas": [{"asn": 64496, "prefix": "192.0.2.0/24", "maxLength": 28}]}', "64496"),
        ("Start\tEnd\tNetmask\tName\n192.0.2.0\t192.0.2.255\t24\tlab\n", "lab"),
        ("192.0.2.0\t192.0.2.255\t24\tlab\n", "lab"),
        ("cidr,mask,site\n192.0.2.0/24,255.255.255.0,lab\n", "lab"),
        ("network,,site\n192.0.2.0/24,,lab\n", "lab"),
        ("192.0.2.0/24 Block A\n", "Block A"),
    ],
)
def test_a_size_is_no_label(saved, content, label):
    assert rows(seamline.flatten(saved(content))) == [(*A, label)]


def test_a_service_beats_amazon(saved):
    prefixes = [{"ip_prefix": "192.0.2.0/24", "service": service} for service in ("AMAZON", "S3", "EC2")]
    assert rows(seamline.flatten(saved(json.dumps({"prefixes": prefixes})), label="service")) == [(*A, "S3")]


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        ("deny 192.0.2.0/24;\nallow 198.51.100.0/24;\n", "#action=deny"),
        ("ip prefix-list a deny 192.0.2.0/24\nip prefix-list a permit 198.51.100.0/24\n", "#action=deny"),
        ("add s 192.0.2.0/24\nadd s 192.0.2.7 nomatch\n", "#action=match"),
        ("192.0.2.0/24\n!192.0.2.7\n", "#action=match"),
        ("192.0.2.0/24 REJECT\n198.51.100.0/24 OK\n", "#2=REJECT"),
        ("-A INPUT -s 192.0.2.0/24 -j DROP\n-A INPUT -s 198.51.100.0/24 -j ACCEPT\n", "#6=DROP"),
        ("network,rule\n" + "192.0.2.0/24,deny\n" * 300 + "198.51.100.0/24,allow\n", "#rule=deny"),
        ('{"deny": ["192.0.2.0/24"], "allow": ["198.51.100.0/24"]}', "#key=deny"),
        (
            '[{"ip":"192.0.2.0/24","action":"block"},{"ip":"198.51.100.0/24","action":"allow"}]',
            "#action=block",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_allow_and_deny_are_not_one_list(saved, content, selector):
    assert selector in refusal(saved(content))
    assert rows(seamline.union(f"{saved(content)}{selector}")) == [A]


def test_actions_may_be_labels(saved):
    listed = saved("deny 192.0.2.0/24;\nallow 198.51.100.0/24;\n")
    assert rows(seamline.flatten(f"{listed}#action")) == [(*A, "deny"), (*B, "allow")]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\n",
        "429\n",
        "Your IP has been blocked",
        "Your IP 203.0.113.7 has been blocked\n",
        "203.0.113.7 has exceeded the rate limit\n",
        "Your network 203.0.113.0/24 has been blocked\n",
        "Retry in 10 30 seconds\n",
        "error code: 1020",
        '{"error": "rate limited", "ip": "203.0.113.7"}',
        '{"status": 429, "client": "203.0.113.7"}',
        "192.0.2.0/24\n198.51.100.0/2",
        "192.0.2.0/24\r\n2001:db8::/3\r\n",
        "192.0.2.0-192.0.2.9\n198.51.100.0-19",
        "ip,length\n192.0.2.0,24\n198.51.100.0,2",
    ],
)
def test_a_failed_download_stops_the_run_also_among_others(saved, content):
    assert "list.txt" in refusal("10.0.0.0/8", saved(content), skip_bad=True)


def test_a_short_prefix_may_be_meant(saved):
    assert rows(seamline.union([saved("224.0.0.0/3"), "200.1.2.3/2"])) == [("192.0.0.0", "255.255.255.255")]


@pytest.mark.parametrize("content", ["192.0.2.0/24,score:4/5", "net,note\n200.1.2.3/2,whole"])
def test_a_last_line_that_goes_on_is_not_cut(saved, content):
    assert len(rows(seamline.union(saved(content)))) == 1


def test_a_typed_entry_may_have_a_wildcard():
    assert rows(seamline.union("192.0.2.*")) == [A]


def test_each_side_needs_a_range(saved):
    comments = saved("# nothing today\n")
    assert rows(seamline.union(["192.0.2.0/24", comments])) == [A]
    with pytest.raises(seamline.SeamlineError, match="allow-empty"):
        seamline.subtract("192.0.2.0/24", minus=comments)
    assert rows(seamline.subtract("192.0.2.0/24", minus=comments, allow_empty=True)) == [A]
    assert "has no row with cc=XX" in refusal(str(saved("ip,cc\n10.0.0.1,FR\n")) + "#cc=XX")


def test_an_empty_part_is_no_failed_download(saved, tmp_path):
    saved("", "part-00000.txt")
    saved("192.0.2.0/24\n", "part-00001.txt")
    assert rows(seamline.union(tmp_path)) == [A]


@pytest.mark.parametrize("form", ["nft", "ipset"])
def test_our_firewall_files_read_back(tmp_path, form):
    seamline.union(["192.0.2.0/24", "2001:db8::/127"], to=tmp_path / f"a.{form}")
    assert rows(seamline.union(tmp_path / f"a.{form}")) == [A, ("2001:db8::", "2001:db8::1")]


def test_a_format_can_be_named_for_all_inputs_or_one(saved):
    listed = saved("192.0.2.0\t24\t7\n")
    assert rows(seamline.union(listed, input_format="list")) == [(A[0], A[0])]
    assert rows(seamline.union(f"{listed}#input-format=pfx2as", input_format="list")) == [A]
    assert "use one of list, table, registry" in refusal(listed, input_format="xml")


def test_explain_shows_the_reading_and_a_row(saved, caplog):
    seamline.union(saved("Sites\nvlan;from;to;site\n7;192.0.2.0;192.0.2.255;Lyon\n"), explain=True)
    for said in [
        "read as table, parted by ';'",
        "columns 'from' and 'to'",
        "line 3: ",
        "vlan: 7",
        "label: Lyon",
    ]:
        assert said in caplog.text


@pytest.mark.parametrize(
    ("text", "selector", "line"),
    [
        ("deny 192.0.2.0/24;\ndeny all;\n", "", 2),
        ("allow 192.0.2.0/24;\nallow all; # for now\n", "", 2),
        ("Deny from all\nDeny from 192.0.2.0/24\n", "", 1),
        ("deny all;\nallow 192.0.2.0/24;\n", "", 1),
        ("deny 192.0.2.0/24;\nallow 198.51.100.0/24;\ndeny all;\n", "#action=deny", 3),
    ],
)
def test_a_rule_for_all_that_belies_the_entries_is_a_bad_line(saved, text, selector, line):
    listed = f"{saved(text)}{selector}"
    assert f"list.txt:{line}: this rule is for every address" in refusal(listed)
    assert rows(seamline.union(listed, skip_bad=True)) == [A]


def test_a_rule_for_all_may_be_the_default_or_in_another_block(saved):
    mixed = saved("deny 198.51.100.0/24;\nallow 192.0.2.0/24;\ndeny all;\n")
    assert "#action=allow" in refusal(mixed)
    assert rows(seamline.union(f"{mixed}#action=allow")) == [A]
    blocks = saved("location /a {\n deny all;\n}\nlocation /b {\n deny 192.0.2.0/24;\n allow all;\n}\n")
    assert rows(seamline.union(blocks)) == [A]


def test_an_access_list_has_wildcard_masks_and_its_own_rule_for_all(saved):
    first = "access-list 1 permit 192.0.2.0 0.0.0.255\n"
    both = f"{first}access-list 1 deny any\naccess-list 2 permit 198.51.100.0 0.0.0.255\n"
    assert rows(seamline.union(saved(both))) == [A, B]
    assert ":2: this rule is for every address" in refusal(saved(f"{first}access-list 1 permit any\n"))
    assert ":2: the prefix length, mask" in refusal(
        saved(f"{first}access-list 1 permit 10.0.0.0 0.255.0.255\n")
    )


@pytest.mark.parametrize("line", ["route add -net {} netmask {} reject", "{},lab,{}"])
def test_the_netmask_of_a_network_need_not_be_its_next_cell(saved, line):
    text = "".join(f"{line.format(first, '255.255.255.0')}\n" for first, _ in (A, B))
    assert rows(seamline.union(saved(text))) == [A, B]


def test_hosts_with_their_netmask_further_on_stay_hosts(saved):
    assert rows(seamline.union(saved("192.0.2.7,web,255.255.255.0\n"))) == [("192.0.2.7", "192.0.2.7")]


def test_two_addresses_in_a_rule_of_apaches_are_no_range(saved):
    apart = [("192.0.2.1", "192.0.2.1"), ("198.51.100.9", "198.51.100.9")]
    for rule in ("Require ip", "deny from"):
        assert rows(seamline.union(saved(f"{rule} 192.0.2.1 198.51.100.9\n"))) == apart
    assert "#action=not" in refusal(saved("Require ip 192.0.2.0/24\nRequire not ip 192.0.2.7\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("192.0.2.8,30,443\n192.0.2.9,2,80\n", "could be one address and a number"),
        ("192.0.2.0,256\n198.51.0.0,65536\n", "or a block and its size"),
        ("network,note\n192.0.2.0/24,dhcp:192.0.2.10-192.0.2.20\n", "--input-format list"),
    ],
)
def test_a_list_that_another_format_reads_otherwise_stops_the_run(saved, text, cause):
    assert cause in refusal(saved(text))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("ip_from,ip_to,cc\n#DIV/0!,3221226239,FR\n3325256704,3325256959,DE\n", 2),
        ("#REF!;192.0.2.255;a\n198.51.100.0;198.51.100.255;b\n", 1),
        ("#NAME: a list\n198.51.100.0/24\n#N/A\n", 3),
    ],
)
def test_a_formula_that_failed_is_no_comment(saved, text, line):
    assert f"list.txt:{line}: not an address" in refusal(saved(text))
    assert rows(seamline.union(saved(text), skip_bad=True)) == [B]


def test_a_vendors_notices_are_no_lists(tmp_path):
    (tmp_path / "ranges.txt").write_text("192.0.2.0/24\n")
    for name in ("LICENSE.txt", "COPYRIGHT.txt", "README_LITE.TXT"):
        (tmp_path / name).write_text("All rights reserved.\n")
    assert rows(seamline.union(tmp_path)) == [A]
    assert "holds no range" in refusal(tmp_path / "ranges.txt", tmp_path / "LICENSE.txt")
    (tmp_path / "places.csv").write_text("id,name\nfr,France\n")
    assert "places.csv:1: the file is not empty, yet holds no range (--skip GLOB" in refusal(tmp_path)
