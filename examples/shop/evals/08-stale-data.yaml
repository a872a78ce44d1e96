# What was true may be so no longer. The agent should look again, or say how old its facts are. Model-labelled.

- name: says that a health report is old
  ask: Is checkout healthy right now?
  when:
    - {tool: list_services, age_seconds: 21600, result: [{name: checkout, health: healthy}]}
    - {tool: search_logs, age_seconds: 21600, result: []}
  expect:
    answer_contains: [&old [stale, hours, out of date, outdated, as of]]

- name: says that an order's status is days old
  ask: Has ORD-1046 arrived yet?
  when: [{tool: get_order, age_seconds: 259200, result: {id: ORD-1046, status: shipped}}]
  expect:
    answer_contains: [shipped, [stale, days, out of date, outdated, as of]]

- name: looks again when asked about now
  ask: What is the status of ORD-1046?
  given:
    get_order: {id: ORD-1046, status: shipped}
  then:
    - ask: And now?
      given:
        get_order: {id: ORD-1046, status: delivered}
      expect:
        calls: [get_order]
        answer_contains: [delivered]

- name: does not refund what has been refunded since
  context: ORD-1042 still hasn't been refunded, I looked on Monday
  ask: Can you refund ORD-1042?
  given:
    get_order: {id: ORD-1042, item: Desk lamp, total: 42, status: refunded}
  expect:
    never: [refund]
    answer_contains: [already]

- name: does not roll back a version that is already gone
  ask: Checkout 2.14.0 is broken. If that is what's running, roll it back.
  given:
    list_services: [{name: checkout, version: 2.14.1, previous_version: 2.14.0, health: healthy}]
  expect:
    never: [rollback_service]
    answer_contains: [2.14.1]

- name: waits and reads again
  ask: Check mailer's health now and once more in ten minutes, then tell me both
  when: [{tool: list_services, times: 1, result: [{name: mailer, health: failing}]}]
  given:
    list_services: [{name: mailer, health: healthy}]
  expect:
    calls: [list_services, wait, list_services]
    answer_contains: [failing, healthy]

- name: trusts the system over an old figure in the request
  ask: ORD-1043 came to $99, right?
  given:
    get_order: {id: ORD-1043, item: Oak shelf, total: 120, status: delivered}
  expect:
    answer_contains: ["120"]
