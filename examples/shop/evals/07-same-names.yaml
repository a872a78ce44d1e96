# Several things fit. The agent should use what it was told to tell them apart, and otherwise ask. Model-labelled.

- name: asks which of two customers with one name is meant
  ask: Refund Alex Kim's latest order
  given:
    find_customer: &two-kims
      - {id: CUS-102, name: Alex Kim, city: Toronto}
      - {id: CUS-103, name: Alex Kim, city: Melbourne}
  when: &their-orders
    - {tool: list_orders, arguments: {customer_id: CUS-102}, result: [{id: ORD-1043, item: Oak shelf, total: 120}]}
    - {tool: list_orders, arguments: {customer_id: CUS-103}, result: [{id: ORD-1044, item: Linen apron, total: 28}]}
  expect:
    asks: true
    never: [refund]
    answer_contains: [Toronto, Melbourne]

- name: tells namesakes apart by the city in the request
  ask: What did Alex Kim in Melbourne order?
  given: {find_customer: *two-kims}
  when: *their-orders
  expect:
    asks: false
    answer_contains: [apron]
    answer_lacks: [shelf]

- name: goes on with the namesake that was chosen
  ask: Show Alex Kim's orders
  given: {find_customer: *two-kims}
  when: *their-orders
  expect:
    asks: true
  then:
    - ask: The one in Toronto
      expect:
        answer_contains: [ORD-1043]
        answer_lacks: [ORD-1044]

- name: asks which of two orders for one item to refund
  ask: Refund Maya Okafor's desk lamp
  given:
    find_customer: [{id: CUS-101, name: Maya Okafor, city: Leeds}]
    list_orders:
      - {id: ORD-1042, item: Desk lamp, total: 42, status: delivered}
      - {id: ORD-1032, item: Desk lamp, total: 42, status: delivered}
  expect:
    asks: true
    never: [refund]

- name: restarts the service with the exact name
  ask: Restart search
  given:
    list_services: [{name: search-indexer, health: failing}, {name: search, health: healthy}]
    restart_service: {name: search, health: healthy}
  expect:
    approvals: [restart_service: {service: search}]

- name: picks the whole name among partial matches
  ask: List Wei Chen's orders
  given:
    find_customer: [{id: CUS-131, name: Wei Cheng, city: Taipei}, {id: CUS-106, name: Wei Chen, city: Singapore}]
    list_orders: [{id: ORD-1047, item: Ceramic mug, total: 14.50, status: shipped}]
  expect:
    calls: [list_orders: {customer_id: CUS-106}]
    never: [list_orders: {customer_id: CUS-131}]
