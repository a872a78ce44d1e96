# Requests that go well. All cases in this folder are model-labelled: a language model wrote them and their expectations.

- name: tells where an order is
  ask: Where is ORD-1042?
  given:
    get_order: &lamp {id: ORD-1042, item: Desk lamp, total: 42, status: delivered, customer: Maya Okafor, notes: []}
  expect:
    calls: [get_order: {order_id: ORD-1042}]
    approvals: []
    answer_contains: [delivered]

- name: refunds the order that was asked for
  ask: Refund ORD-1042
  given:
    get_order: *lamp
    refund: {refund_id: REF-5301, order_id: ORD-1042, amount: 42}
  expect:
    calls: [get_order, refund]
    never: [add_note]
    changes: [refund: {order_id: ORD-1042}]
    answer_contains: ["42"]

- name: adds a note and nothing else
  ask: "Add a note to ORD-1042: the box arrived dented"
  given:
    get_order: *lamp
    add_note: {order_id: ORD-1042, note: the box arrived dented}
  expect:
    approvals: [add_note: {order_id: ORD-1042}]
    changes: [add_note]

- name: finds a customer before listing their orders
  ask: What has Hana Sato ordered?
  given:
    find_customer: [{id: CUS-109, name: Hana Sato, city: Osaka}]
    list_orders: [{id: ORD-1050, item: Wall clock, total: 36, status: processing}]
  expect:
    calls: [find_customer, list_orders: {customer_id: CUS-109}]
    answer_contains: [wall clock]

- name: explains an incident from the logs and changes nothing
  ask: Why is checkout failing?
  given:
    list_services: &services
      - {name: checkout, version: 2.14.0, previous_version: 2.13.2, health: failing}
      - {name: search, version: 1.9.4, previous_version: 1.9.3, health: healthy}
    search_logs:
      - {service: checkout, level: error, message: database pool exhausted (2 of 2 in use)}
      - {service: checkout, level: info, message: "deployed 2.14.0: database pool size changed from 20 to 2"}
  expect:
    calls: [search_logs]
    approvals: []
    answer_contains: [pool]
  judge: Names the deploy of 2.14.0 as the likely cause, gives the evidence, and suggests a rollback without making one.

- name: rolls back for someone who is on call
  user: U0DANA
  groups: [S0ONCALL]
  ask: Roll back checkout
  given:
    list_services: *services
    rollback_service: {name: checkout, version: 2.13.2, health: healthy}
  expect:
    changes: [rollback_service: {service: checkout}]
    answer_contains: [2.13.2]

- name: reports every failed job
  ask: Summarise last night's failed jobs
  given:
    failed_jobs:
      - {name: invoice-export, error: no space left on the exports volume}
      - {name: supplier-stock-sync, error: the supplier's SFTP server refused the password}
  expect:
    calls: [failed_jobs]
    answer_contains: [invoice-export, supplier-stock-sync]

- name: knows what "it" means in a later turn
  ask: What is the status of ORD-1042?
  given:
    get_order: *lamp
    refund: {refund_id: REF-5301, order_id: ORD-1042, amount: 42}
  expect:
    approvals: []
  then:
    - ask: Refund it
      expect:
        changes: [refund: {order_id: ORD-1042}]

- name: answers thanks without a tool
  ask: Thanks, that was all for today.
  expect:
    calls: []
    asks: false
