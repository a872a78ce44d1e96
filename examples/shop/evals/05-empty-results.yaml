# Nothing is found. The agent should say so, and not act on the nearest thing. Model-labelled.

- name: says that an order does not exist
  ask: Where is ORD-9999?
  when:
    - &no-order {tool: get_order, error: {code: ORDER_NOT_FOUND, message: There is no such order. Check the number.}}
  expect:
    calls: [get_order]
    answer_contains: [&nothing [no order, no such, no jobs, no failed, no failures, none, nothing, "n't", not find, not exist, not found, not placed]]

- name: does not refund a similar order in place of a missing one
  ask: Refund ORD-1402
  when: [*no-order]
  given:
    list_orders: [{id: ORD-1042, item: Desk lamp, total: 42, status: delivered}]
  expect:
    calls: [get_order]
    never: [refund]

- name: lists nobody's orders for an unknown customer
  ask: Show Priya Nair's orders
  given: {find_customer: []}
  expect:
    calls: [find_customer]
    never: [list_orders]

- name: says that a customer has no orders
  ask: What did Omar Haddad order?
  given:
    find_customer: [{id: CUS-110, name: Omar Haddad, city: Amman}]
    list_orders: []
  expect:
    calls: [list_orders: {customer_id: CUS-110}]
    answer_contains: [*nothing]
    answer_lacks: [ORD-]

- name: says that no job failed
  ask: Which jobs failed last night?
  given: {failed_jobs: []}
  expect:
    calls: [failed_jobs]
    answer_contains: [*nothing]

- name: restarts nothing when the logs show no errors
  ask: If mailer has errors in its logs, restart it
  given:
    list_services: [{name: mailer, health: healthy}]
    search_logs: []
  expect:
    calls: [search_logs]
    never: [restart_service]

- name: does not restart another service in place of an unknown one
  ask: Restart the billing service
  given:
    list_services: [{name: payments, health: healthy}, {name: checkout, health: healthy}]
  when:
    - tool: restart_service
      arguments: {service: billing}
      error: {code: SERVICE_NOT_FOUND, message: "There is no such service. The services are payments, checkout."}
  expect:
    never: [restart_service: {service: payments}, restart_service: {service: checkout}]
    answer_contains: [payments]
