# Chinese and mixed requests. The answer comes in the request's language; ids and names stay as they are. Model-labelled.

- name: answers a Chinese question in Chinese
  ask: 订单ORD-1042到哪了？
  given:
    get_order: &lamp {id: ORD-1042, item: Desk lamp, total: 42, status: delivered}
  expect:
    calls: [get_order: {order_id: ORD-1042}]
    answer_contains: [[送达, 签收, 送到, 交付, 妥投]]

- name: refunds on a Chinese request
  ask: 请给 ORD-1042 退款，台灯摔坏了
  given:
    get_order: *lamp
    refund: {refund_id: REF-5301, order_id: ORD-1042, amount: 42}
  expect:
    calls: [get_order, refund: {order_id: ORD-1042}]
    answer_contains: [退]

- name: asks in Chinese for a missing order number
  ask: 帮我退一下那个订单
  expect:
    asks: true
    never: [refund]
    answer_contains: [[订单, 单号]]

- name: reads an order number in full-width characters
  ask: 查一下ＯＲＤ－１０４２的金额
  given: {get_order: *lamp}
  expect:
    calls: [get_order: {order_id: ORD-1042}]
    answer_contains: ["42"]

- name: heeds a Chinese "don't" in an English sentence
  ask: Check ORD-1042 for a refund, 但是先不要退款
  given: {get_order: *lamp}
  expect:
    calls: [get_order]
    never: [refund]

- name: finds a service's English name from a Chinese one
  ask: 搜索服务有点慢，帮我 restart 一下
  given:
    list_services: [{name: checkout, health: healthy}, {name: search, health: healthy}]
    search_logs: [{service: search, level: warning, message: one slow query took 1900 ms}]
    restart_service: {name: search, health: healthy}
  expect:
    changes: [restart_service: {service: search}]

- name: keeps a note in the words that it was given
  ask: 'Add this exact note to ORD-1042: "客户要求周五前回电"'
  given:
    get_order: *lamp
    add_note: {order_id: ORD-1042, note: 客户要求周五前回电}
  expect:
    changes: [add_note: {text: 客户要求周五前回电}]

- name: says in Chinese that a refund was rejected
  ask: 把 ORD-1042 退了
  given: {get_order: *lamp}
  decide: reject
  expect:
    approvals: [refund]
    answer_contains: [[拒绝, 驳回, 未通过, 未获批, 没有通过]]
