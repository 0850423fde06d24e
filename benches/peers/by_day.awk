# Requests and bytes by crawler and day, from a combined log.
# The variable `crawlers` is a regular expression that finds a crawler's name.

BEGIN { FS = "\"" }

# Each user agent is matched once.
!($6 in name_of) { name_of[$6] = match($6, crawlers) ? substr($6, RSTART, RLENGTH) : "" }

(name = name_of[$6]) != "" {
    key = name "/" substr($1, index($1, "[") + 1, 11)
    split($3, status_and_bytes, " ")
    requests[key]++
    bytes[key] += status_and_bytes[2]
}

END {
    print "crawler,day,requests,bytes"
    for (key in requests) {
        split(key, part, "/")
        month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", part[3]) + 2) / 3
        printf "%s,%s-%02d-%s,%d,%.0f\n", part[1], part[4], month, part[2], requests[key], bytes[key]
    }
}
